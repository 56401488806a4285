#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/alloc.h"

int file_write(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = write(fd, (const char *)bytes + done, size - done);

		if (count < 0 && errno != EINTR)
			return -errno;
		done += (size_t)MAX(count, 0);
	}
	return 0;
}

/* Not O_TMPFILE, which network file systems lack; and not /tmp, which may be memory. */
int file_open_scratch(int folder)
{
	const char *asked = getenv("TMPDIR"), *usual = asked && *asked ? asked : "/var/tmp";
	char *path =
		alloc_printf("%s/.pybpftrace-%08x.tmp", folder < 0 ? usual : ".", arc4random());
	int at = folder < 0 ? AT_FDCWD : folder;
	int fd = openat(at, path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		fd = -errno;
	else
		unlinkat(at, path, 0);
	free(path);
	return fd;
}
