/*
 * Uprobe events defined through tracefs: the only kind that children inherit. A definition puts no
 * breakpoint anywhere by itself, but it outlives a killed tracer, so each start sweeps up.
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

/* The kernel refuses to remove one that is in use, which protects every living tracer's. */
static void undefine(int tracefs, const char *name)
{
	int fd = open_definitions(tracefs);

	if (fd < 0)
		return;
	dprintf(fd, "-:" GROUP "/%s\n", name);
	close(fd);
}

static void sweep(int tracefs)
{
	int fd = openat(tracefs, DEFINITIONS, O_RDONLY | O_CLOEXEC);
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
		undefine(tracefs, *name);
		free(*name);
	}
	vec_free(&names);
	free(line);
	if (file)
		fclose(file);
}

int tracefs_open(void)
{
	static const char *const usual[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};
	int root = -ENOENT;

	for (size_t i = 0; i <= COUNT_OF(usual); i++) {
		root = i < COUNT_OF(usual) ? open(usual[i], O_PATH | O_DIRECTORY | O_CLOEXEC)
					   : mount_privately();
		if (root < 0)
			continue;
		if (faccessat(root, DEFINITIONS, W_OK, AT_EACCESS) == 0) {
			sweep(root);
			return root;
		}
		close(root);
		root = -EACCES;
	}
	return root;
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
int tracefs_define(struct tracer *tracer, const struct probe_file *files, size_t count,
		   struct attachment *attachment)
{
	int fd = open_definitions(tracer->tracefs), error = 0;

	if (fd < 0)
		return -errno;
	attachment->tracefs = tracer->tracefs;
	/* A pid alone is not unique: tracefs is shared by all PID namespaces. */
	snprintf(attachment->event_name, sizeof(attachment->event_name), "p%d_%08x", getpid(),
		 arc4random());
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

void tracefs_close(int tracefs)
{
	if (tracefs < 0)
		return;
	/* A definition stays if it was still in use when its turn came. */
	sweep(tracefs);
	close(tracefs);
}
