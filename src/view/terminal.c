/*
 * Takes the terminal and gives it back. No handler runs on SIGKILL, and none can be trusted after a
 * crash, so a child of ours waits for our end, and restores the terminal if we have not.
 */
#include <curses.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "view/screen.h"

#define ESCAPE_DELAY_MS 25

static SCREEN *screen;
static pid_t guardian;
static int lifeline = -1;

bool view_is_possible(void)
{
	const char *type = getenv("TERM");

	if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && !(type && strcmp(type, "dumb") == 0))
		return true;
	log_error(
		"top needs a terminal; use ssh -t or docker -t, or leave out 'top' and give --interval 5s to print as it goes");
	return false;
}

static const char *capability(const char *name)
{
	const char *codes = tigetstr(name);

	return codes && codes != (char *)-1 ? codes : "";
}

/* It must hold no descriptor of ours, or the probes would outlive us. */
static void __attribute__((noreturn))
guard(int fd, const struct termios *before, const struct termios *during, const char *codes)
{
	struct termios now = {0};
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	dup2(fd, STDIN_FILENO);
	closefrom(STDERR_FILENO);
	if (read(STDIN_FILENO, &byte, 1) == 0) {
		/* A shell may have set its own modes already. */
		if (tcgetattr(STDOUT_FILENO, &now) == 0 && now.c_lflag == during->c_lflag &&
		    now.c_iflag == during->c_iflag && now.c_oflag == during->c_oflag)
			tcsetattr(STDOUT_FILENO, TCSANOW, before);
		file_write(STDOUT_FILENO, codes, strlen(codes));
	}
	_exit(0);
}

static void start_guardian(const struct termios *before)
{
	char *codes = alloc_printf("%s%s%s%s", capability("sgr0"), capability("rmkx"),
				   capability("cnorm"), capability("rmcup"));
	struct termios during = {0};
	int ends[2];

	tcgetattr(STDOUT_FILENO, &during);
	if (pipe2(ends, O_CLOEXEC) == 0) {
		guardian = fork();
		if (guardian == 0)
			guard(ends[0], before, &during, codes);
		close(ends[0]);
		lifeline = ends[1];
	}
	free(codes);
}

void terminal_take(void)
{
	struct termios before = {0};

	tcgetattr(STDOUT_FILENO, &before);
	log_hold(true);
	/* In a container, the terminal's own description may be missing. */
	screen = newterm(NULL, stdout, stdin);
	if (!screen)
		screen = newterm("xterm", stdout, stdin);
	if (!screen) {
		log_hold(false);
		log_error(
			"there is no description of this terminal; install ncurses-base, or set TERM");
		exit(1);
	}
	cbreak();
	noecho();
	nonl();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	start_guardian(&before);
}

void terminal_give_back(void)
{
	endwin();
	delscreen(screen);
	if (guardian > 0 && file_write(lifeline, "", 1) == 0)
		waitpid(guardian, NULL, 0);
	close(lifeline);
	log_hold(false);
}

bool terminal_follow_size(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_row || !size.ws_col ||
	    !is_term_resized(size.ws_row, size.ws_col))
		return false;
	resizeterm(size.ws_row, size.ws_col);
	clearok(curscr, true);
	return true;
}
