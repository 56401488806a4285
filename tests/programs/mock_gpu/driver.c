/* Its handles are opaque, as a real driver's are: a name lies two pointers away. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mock.h"

#define WAIT_MICROSECONDS 20000

struct description {
	long unrelated[3];
	char *name;
};

struct handle {
	long unrelated[5];
	struct description *description;
};

/* Each function adds its own line number, so that the compiler cannot merge any two. */
static volatile long work;
#define SUCCEED_IF(condition) (work += __LINE__, (condition) ? SUCCESS : INVALID_VALUE)

static __attribute__((noinline, cold)) int fail(void)
{
	return SUCCEED_IF(work < 0);
}

static void *new_handle(const char *name)
{
	struct handle *handle = calloc(1, 1024);

	handle->description = calloc(1, 1024);
	handle->description->name = strdup(name);
	return handle;
}

int cuModuleGetFunction(void **function, void *module, const char *name)
{
	*function = new_handle(name);
	return SUCCEED_IF(*name);
}

int cuLibraryGetKernel(void **kernel, void *library, const char *name)
{
	*kernel = new_handle(name);
	return SUCCEED_IF(*name);
}

int cuKernelGetFunction(void **function, void *kernel)
{
	*function = new_handle(((struct handle *)kernel)->description->name);
	return SUCCEED_IF(*function);
}

int cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
		   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
		   void *stream, void **arguments, void **extra)
{
	if (!function)
		abort();
	if (!grid_x)
		return fail();
	return SUCCEED_IF(true);
}

int cuMemcpyAsync(void *to, const void *from, size_t size, void *stream)
{
	return SUCCEED_IF(size != 13);
}

int cuMemcpyDtoH_v2(void *to, const void *from, size_t size)
{
	return SUCCEED_IF(usleep(WAIT_MICROSECONDS) == 0);
}

int cuMemsetD32_v2(void *to, unsigned value, size_t count)
{
	return SUCCEED_IF(count);
}

int cuMemAlloc_v2(void **memory, size_t size)
{
	return SUCCEED_IF(size < 1UL << 40);
}

int cuStreamSynchronize(void *stream)
{
	return SUCCEED_IF(usleep(WAIT_MICROSECONDS) == 0);
}

int cuStreamBeginCapture_v2(void *stream, int mode)
{
	return SUCCEED_IF(stream);
}

int cuStreamEndCapture(void *stream, void **graph)
{
	return SUCCEED_IF(stream);
}

int cuEventRecord(void *event, void *stream)
{
	return SUCCEED_IF(event);
}

int cuStreamWaitEvent(void *stream, void *event, unsigned flags)
{
	return SUCCEED_IF(event);
}

int cuGraphLaunch(void *graph, void *stream)
{
	return SUCCEED_IF(graph);
}
