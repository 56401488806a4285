#include "process/command.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/intern.h"
#include "base/log.h"
#include "base/text.h"
#include "process/user.h"

#define SCRIPT_HEAD_BYTES 4096
#define SIGNAL_STATUS 128

static bool is_program(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_mode & 0111;
}

static char *find_program(const char *name)
{
	const char *search = getenv("PATH");
	char *copy, *rest, *folder, *path = NULL;

	if (strchr(name, '/'))
		return access(name, F_OK) == 0 ? alloc_printf("%s", name) : NULL;
	rest = copy = alloc_printf("%s", search ? search : "/usr/local/bin:/usr/bin:/bin");
	while (!path && (folder = strsep(&rest, ":"))) {
		path = alloc_printf("%s/%s", *folder ? folder : ".", name);
		if (!is_program(path)) {
			free(path);
			path = NULL;
		}
	}
	free(copy);
	return path;
}

static void __attribute__((noreturn)) run_child(const char *path, char **arguments, int gate)
{
	int error = user_become();
	char go;

	if (read(gate, &go, 1) != 1)
		_exit(1);
	closefrom(STDERR_FILENO + 1);
	if (!error) {
		execvp(path, arguments);
		error = -errno;
	}
	log_error("cannot run %s: %s; check that you can run it without pybpftrace", path,
		  strerror(-error));
	_exit(error == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

/* A file, and not a pipe, so that it neither waits for us nor dies with us. */
static int hold_output(struct command *command)
{
	int fd = file_open_scratch(-1);

	if (fd < 0) {
		log_error(
			"cannot make a scratch file for the output of %s: %s; set TMPDIR to a folder with room",
			command->path, strerror(-fd));
		return fd;
	}
	fcntl(fd, F_SETFL, O_APPEND);
	command->held_output = fd;
	return 0;
}

static void leave_terminal(int held_output)
{
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(held_output, STDOUT_FILENO);
	if (isatty(STDERR_FILENO))
		dup2(held_output, STDERR_FILENO);
}

void command_relay(struct command *command)
{
	char bytes[1 << 14];
	ssize_t size;

	while (command->held_output &&
	       (size = pread(command->held_output, bytes, sizeof(bytes), command->relayed)) > 0 &&
	       file_write(STDOUT_FILENO, bytes, (size_t)size) == 0)
		command->relayed += size;
}

int command_start(struct command *command, char **arguments, bool may_use_terminal)
{
	int gate[2];

	*command = (struct command){.path = find_program(arguments[0]), .gate = -1};
	if (!command->path) {
		log_error("%s: command not found%s", arguments[0],
			  strchr(arguments[0], '/') ? "; check the path"
						    : "; sudo resets PATH, so give its whole path");
		return EXIT_NOT_FOUND;
	}
	if (!may_use_terminal && hold_output(command) != 0)
		return 1;
	if (pipe2(gate, O_CLOEXEC) != 0 || (command->pid = fork()) < 0) {
		log_error("cannot start %s: %s", command->path, strerror(errno));
		command->pid = 0;
		return 1;
	}
	if (command->pid == 0) {
		close(gate[1]);
		if (command->held_output)
			leave_terminal(command->held_output);
		run_child(command->path, arguments, gate[0]);
	}
	close(gate[0]);
	command->gate = gate[1];
	return 0;
}

static void close_gate(struct command *command)
{
	if (command->gate >= 0)
		close(command->gate);
	command->gate = -1;
}

void command_release(struct command *command)
{
	if (write(command->gate, "", 1) != 1)
		log_debug("%s ended before it was started", command->path);
	close_gate(command);
}

bool command_wait(struct command *command, bool block)
{
	int status;

	if (!command->has_ended && waitpid(command->pid, &status, block ? 0 : WNOHANG) > 0) {
		command->has_ended = true;
		command->status =
			WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_STATUS + WTERMSIG(status);
	}
	return command->has_ended;
}

int command_finish(struct command *command)
{
	close_gate(command);
	if (command->pid)
		command_wait(command, true);
	command_relay(command);
	free(command->path);
	command->path = NULL;
	return command->status;
}

static void add_program(const char *name, struct path_list *paths)
{
	char *path = find_program(name);
	char *real = path ? realpath(path, NULL) : NULL;

	if (real && is_program(real))
		vec_push(paths, intern(real));
	free(real);
	free(path);
}

/* Adds each word that names a Python, as in "#!/usr/bin/env python3" or "sh -c 'python3 x.py'". */
static void add_pythons_in(const char *text, struct path_list *paths)
{
	char *copy = alloc_printf("%s", text), *rest = copy, *word;

	while ((word = strsep(&rest, " \t\r\n!=;&|()'\""))) {
		if (text_starts_with(text_base_name(word), "python"))
			add_program(word, paths);
	}
	free(copy);
}

static void add_pythons_in_script(const char *path, struct path_list *paths)
{
	char head[SCRIPT_HEAD_BYTES] = "";
	FILE *file = is_program(path) || text_ends_with(path, ".sh") ? fopen(path, "re") : NULL;

	if (!file)
		return;
	if (fread(head, 1, sizeof(head) - 1, file) > 2 &&
	    (head[0] == '#' || text_ends_with(path, ".sh")))
		add_pythons_in(head, paths);
	fclose(file);
}

void command_guess_programs(const struct command *command, char **arguments,
			    struct path_list *paths)
{
	user_enter();
	add_program(command->path, paths);
	add_pythons_in_script(command->path, paths);
	for (char **argument = arguments + 1; *argument; argument++) {
		add_pythons_in(*argument, paths);
		add_pythons_in_script(*argument, paths);
	}
	user_leave();
}
