#include "output/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "process/user.h"

static bool is_standard(const struct output *output)
{
	return strcmp(output->path, "-") == 0 || strcmp(output->path, "/dev/stdout") == 0;
}

int output_complain(struct output *output, int error)
{
	const char *remedy = "choose another path";

	if (output->has_complained)
		return error;
	output->has_complained = true;
	if (error == -ENOENT)
		remedy = "create its folder first";
	else if (error == -EISDIR)
		remedy = "name a file in it";
	else if (error == -EACCES || error == -EPERM)
		remedy =
			"outputs are written as the user who ran sudo, so choose a place where that user can write";
	else if (error == -ENOSPC || error == -EDQUOT || error == -EFBIG)
		remedy = "free some space, or choose another disk";
	else if (error == -EPIPE || error == -ENXIO)
		remedy = "nothing is reading it";
	log_error("cannot write %s: %s; %s",
		  is_standard(output) ? "to standard output" : output->path, strerror(-error),
		  remedy);
	return error;
}

static int open_temporary(struct output *output)
{
	struct stat old;
	int fd;

	output->temporary = alloc_printf(".pybpftrace-%08x.tmp", arc4random());
	fd = openat(output->folder, output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		    0666);
	if (fd < 0)
		return -errno;
	if (fstatat(output->folder, output->name, &old, 0) == 0)
		fchmod(fd, old.st_mode & 0777);
	output->file = alloc_checked(fdopen(fd, "w"));
	return 0;
}

static void discard_temporary(struct output *output)
{
	if (!output->temporary)
		return;
	if (output->file) {
		fclose(output->file);
		output->file = NULL;
	}
	unlinkat(output->folder, output->temporary, 0);
	free(output->temporary);
	output->temporary = NULL;
}

/* A link is followed, so that what it points to is replaced and the link stays. */
static int prepare_regular(struct output *output)
{
	char *real = realpath(output->path, NULL);
	const char *path = real ? real : output->path;
	char *folder = alloc_printf("%.*s.", (int)(text_base_name(path) - path), path);
	struct stat status;
	int error;

	output->name = alloc_printf("%s", text_base_name(path));
	output->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	error = output->folder < 0 ? -errno : 0;
	if (!error && !real &&
	    fstatat(output->folder, output->name, &status, AT_SYMLINK_NOFOLLOW) == 0)
		error = -ENOENT; /* a link to nothing */
	if (!error)
		error = open_temporary(output);
	discard_temporary(output);
	free(folder);
	free(real);
	return error;
}

/* A device or a pipe is written in place. */
static int prepare_path(struct output *output)
{
	int fd = open(output->path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;

	if (fd < 0 && errno != ENOENT)
		return -errno;
	if (fd >= 0 && fstat(fd, &status) == 0 && !S_ISREG(status.st_mode)) {
		fcntl(fd, F_SETFL, 0);
		output->file = alloc_checked(fdopen(fd, "w"));
		return 0;
	}
	if (fd >= 0)
		close(fd);
	return prepare_regular(output);
}

int output_prepare(struct output *output)
{
	int error;

	output->folder = -1;
	if (is_standard(output)) {
		output->file = stdout;
		return 0;
	}
	user_enter();
	error = prepare_path(output);
	user_leave();
	return error ? output_complain(output, error) : 0;
}

static int publish(struct output *output)
{
	struct stat status;

	if (fstatat(output->folder, output->name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    !S_ISREG(status.st_mode))
		return -EEXIST;
	if (renameat(output->folder, output->temporary, output->folder, output->name) != 0)
		return -errno;
	free(output->temporary);
	output->temporary = NULL;
	return 0;
}

int output_begin(struct output *output, bool shows_at_once)
{
	int error;

	user_enter();
	error = output->file ? 0 : open_temporary(output);
	if (!error && shows_at_once && output->temporary)
		error = publish(output);
	if (error)
		discard_temporary(output);
	user_leave();
	errno = 0;
	return error ? output_complain(output, error) : 0;
}

int output_end(struct output *output, int error)
{
	if (!error && (fflush(output->file) != 0 || ferror(output->file)))
		error = errno ? -errno : -EIO;
	/* A network file system may say only now that it is full. */
	if (output->name) {
		error = fclose(output->file) == 0 || error ? error : -errno;
		output->file = NULL;
	}
	user_enter();
	if (!error && output->name && output->temporary)
		error = publish(output);
	discard_temporary(output);
	user_leave();
	/* A reader such as head(1) has all that it wants. */
	if (error == -EPIPE && is_standard(output))
		return 0;
	output->has_complained &= error != 0;
	return error ? output_complain(output, error) : 0;
}

void output_close(struct output *output)
{
	user_enter();
	discard_temporary(output);
	user_leave();
	if (output->file && output->file != stdout)
		fclose(output->file);
	if (output->name && output->folder >= 0)
		close(output->folder);
	free(output->name);
}
