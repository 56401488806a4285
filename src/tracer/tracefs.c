/*
 * Uprobe events defined through tracefs: the only kind that children inherit. A definition puts no
 * breakpoint anywhere by itself, but it outlives a killed tracer, so each start sweeps up.
 *
 * A living tracer's must stay even while they are not in use: one that is swept while it is being
 * written comes back without its first sites. Pids cannot tell who lives, as all PID namespaces
 * share tracefs. So each tracer locks one byte of the file of definitions, and names them after it.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/text.h"
#include "tracer/internal.h"

#define GROUP "pybpftrace"
#define DEFINITIONS "uprobe_events"

/* A mount that is attached nowhere, so nothing shows it and nothing is left of it. */
static int mount_privately(void)
{
	int context = fsopen("tracefs", FSOPEN_CLOEXEC), root = -1;

	if (context < 0)
		return -errno;
	if (fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
		root = fsmount(context, FSMOUNT_CLOEXEC, 0);
	root = root < 0 ? -errno : root;
	close(context);
	return root;
}

static int open_definitions(int tracefs)
{
	/* Without O_APPEND, and with O_TRUNC, everyone's definitions would go. */
	return openat(tracefs, DEFINITIONS, O_WRONLY | O_APPEND | O_CLOEXEC);
}

/* The kernel refuses to remove one that is in use. */
static void undefine(int tracefs, const char *name)
{
	int fd = open_definitions(tracefs);

	if (fd < 0)
		return;
	dprintf(fd, "-:" GROUP "/%s\n", name);
	close(fd);
}

static struct flock byte_at(uint32_t owner)
{
	return (struct flock){.l_type = F_WRLCK, .l_start = owner, .l_len = 1};
}

static bool is_another_tracers(const struct tracefs *tracefs, const char *name)
{
	const char *owner = strchr(name, '_');
	struct flock lock = byte_at(owner ? (uint32_t)strtoul(owner + 1, NULL, 16) : 0);

	return fcntl(tracefs->lock, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

static void sweep(const struct tracefs *tracefs)
{
	int fd = openat(tracefs->root, DEFINITIONS, O_RDONLY | O_CLOEXEC);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	VEC(char *) names = {0};
	char *line = NULL;
	size_t size = 0;

	while (file && getline(&line, &size, file) > 0) {
		char *name = line + strlen("p:" GROUP "/");

		if (!text_starts_with(line, "p:" GROUP "/"))
			continue;
		name[strcspn(name, " ")] = '\0';
		if (!names.count || strcmp(vec_last(&names), name) != 0)
			vec_push(&names, alloc_printf("%s", name));
	}
	vec_for(name, &names) {
		if (!is_another_tracers(tracefs, *name))
			undefine(tracefs->root, *name);
		free(*name);
	}
	vec_free(&names);
	free(line);
	if (file)
		fclose(file);
}

static int find_root(void)
{
	static const char *const usual[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};
	int root = -ENOENT;

	for (size_t i = 0; i <= COUNT_OF(usual); i++) {
		root = i < COUNT_OF(usual) ? open(usual[i], O_PATH | O_DIRECTORY | O_CLOEXEC)
					   : mount_privately();
		if (root < 0)
			continue;
		if (faccessat(root, DEFINITIONS, W_OK, AT_EACCESS) == 0)
			return root;
		close(root);
		root = -EACCES;
	}
	return root;
}

static bool take_lock(struct tracefs *tracefs)
{
	struct flock lock;

	tracefs->lock = open_definitions(tracefs->root);
	do {
		tracefs->owner = arc4random();
		lock = byte_at(tracefs->owner);
		if (fcntl(tracefs->lock, F_OFD_SETLK, &lock) == 0)
			return true;
	} while (errno == EAGAIN);
	return false;
}

void tracefs_open(struct tracefs *tracefs)
{
	tracefs->root = find_root();
	if (tracefs->root < 0)
		return;
	if (take_lock(tracefs))
		sweep(tracefs);
	else
		tracefs_close(tracefs);
}

static int read_event_id(struct attachment *attachment)
{
	char *path = alloc_printf("events/" GROUP "/%s/id", attachment->event_name);
	int fd = openat(attachment->tracefs, path, O_RDONLY | O_CLOEXEC);
	int error = fd < 0 ? -errno : 0;
	char text[24] = "";

	free(path);
	if (error)
		return error;
	if (read(fd, text, sizeof(text) - 1) <= 0)
		error = -ENOENT;
	attachment->event_id = strtoull(text, NULL, 10);
	close(fd);
	return error;
}

/* All sites share one event, as the kernel takes a tenth of a second to take down each event. */
int tracefs_define(struct tracefs *tracefs, const struct probe_file *files, size_t count,
		   struct attachment *attachment)
{
	int fd = open_definitions(tracefs->root), error = 0;

	if (fd < 0)
		return -errno;
	attachment->tracefs = tracefs->root;
	snprintf(attachment->event_name, sizeof(attachment->event_name), "p%d_%08x_%u", getpid(),
		 tracefs->owner, ++tracefs->definitions);
	for (const struct probe_file *file = files; file < files + count; file++) {
		vec_for(offset, &file->offsets) {
			if (!error && dprintf(fd, "p:" GROUP "/%s /proc/self/fd/%d:0x%" PRIx64 "\n",
					      attachment->event_name, file->fd, *offset) < 0)
				error = errno == EEXIST ? 0 : -errno;
		}
	}
	close(fd);
	return error ? error : read_event_id(attachment);
}

void tracefs_undefine(const struct attachment *attachment)
{
	undefine(attachment->tracefs, attachment->event_name);
}

void tracefs_close(struct tracefs *tracefs)
{
	if (tracefs->root < 0)
		return;
	/* A definition stays if it was still in use when its turn came. */
	if (tracefs->lock >= 0) {
		sweep(tracefs);
		close(tracefs->lock);
	}
	close(tracefs->root);
	tracefs->root = -ENOENT;
}
