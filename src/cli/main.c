#include <fcntl.h>
#include <locale.h>
#include <malloc.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "cli/commands.h"
#include "process/user.h"

#define LARGE_BLOCK_BYTES (1 << 20)
#define ARENAS 4

static const struct {
	const char *name;
	int (*run)(int count, char **arguments);
} commands[] = {
	{"top", top_main},	 {"report", report_main},     {"diff", diff_main},
	{"doctor", doctor_main}, {"licenses", licenses_main},
};

/* Otherwise a file that we open could take the place of a closed standard stream. */
static void open_standard_streams(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

int main(int count, char **arguments)
{
	/* Else malloc() starts keeping large blocks once one is freed, and an arena for each
	 * thread. */
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES);
	mallopt(M_ARENA_MAX, ARENAS);
	open_standard_streams();
	setlocale(LC_CTYPE, "");
	if (user_identify() != 0)
		return 1;
	for (size_t i = 0; count > 1 && i < COUNT_OF(commands); i++) {
		if (strcmp(arguments[1], commands[i].name) == 0) {
			arguments[1] = alloc_printf("pybpftrace %s", commands[i].name);
			return commands[i].run(count - 1, arguments + 1);
		}
	}
	return trace_main(count, arguments);
}
