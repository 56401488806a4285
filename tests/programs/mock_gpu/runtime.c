/* Stands in for CUDA 13's runtime, which will not run on a mock driver. nvcc's code links to it. */
#include <stdlib.h>

#include "mock.h"

#define MAX_KERNELS 16

static struct kernel {
	const void *stub;
	const char *name;
	void *function;
} kernels[MAX_KERNELS];
static int kernel_count;

static _Thread_local struct configuration {
	struct dim3 grid, block;
	size_t shared;
	void *stream;
} pending;

/* NOLINTBEGIN(bugprone-reserved-identifier,clang-diagnostic-missing-prototypes) */
void __cudaRegisterFunction(void *binary, const void *stub, char *function, const char *name)
{
	kernels[kernel_count++ % MAX_KERNELS] = (struct kernel){stub, name};
}

int __cudaGetKernel(void **handle, const void *stub)
{
	for (struct kernel *kernel = kernels; kernel < kernels + MAX_KERNELS; kernel++) {
		if (kernel->stub == stub) {
			*handle = kernel;
			return cuModuleGetFunction(&kernel->function, NULL, kernel->name);
		}
	}
	return INVALID_VALUE;
}

int __cudaPushCallConfiguration(struct dim3 grid, struct dim3 block, size_t shared, void *stream)
{
	pending = (struct configuration){grid, block, shared, stream};
	return SUCCESS;
}

int __cudaPopCallConfiguration(struct dim3 *grid, struct dim3 *block, size_t *shared, void **stream)
{
	*grid = pending.grid;
	*block = pending.block;
	*shared = pending.shared;
	*stream = pending.stream;
	return SUCCESS;
}

int __cudaLaunchKernel(const void *handle, struct dim3 grid, struct dim3 block, void **arguments,
		       size_t shared, void *stream)
{
	return cudaLaunchKernel(handle, grid, block, arguments, shared, stream);
}

/* NOLINTEND(bugprone-reserved-identifier,clang-diagnostic-missing-prototypes) */

/* Before CUDA 13, it is given the stub itself. */
int cudaLaunchKernel(const void *handle, struct dim3 grid, struct dim3 block, void **arguments,
		     size_t shared, void *stream)
{
	const struct kernel *kernel = handle;

	if (kernel < kernels || kernel >= kernels + MAX_KERNELS)
		__cudaGetKernel((void **)&kernel, handle);
	return cuLaunchKernel(kernel->function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
			      (unsigned)shared, stream, arguments, NULL);
}

/* These two compile to a jump into the driver. */
int cudaMemcpyAsync(void *to, const void *from, size_t size, int kind, void *stream)
{
	return cuMemcpyAsync(to, from, size, stream);
}

int cudaStreamSynchronize(void *stream)
{
	return cuStreamSynchronize(stream);
}
