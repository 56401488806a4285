/* A make-believe CUDA driver and runtime, with the real ones' names and argument orders. */
#pragma once

#include <stddef.h>

struct dim3 {
	unsigned x, y, z;
};

enum {
	SUCCESS,
	INVALID_VALUE
};

int cuModuleGetFunction(void **function, void *module, const char *name);
int cuLibraryGetKernel(void **kernel, void *library, const char *name);
int cuKernelGetFunction(void **function, void *kernel);
int cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
		   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
		   void *stream, void **arguments, void **extra);
int cuMemcpyAsync(void *to, const void *from, size_t size, void *stream);
int cuMemcpyDtoH_v2(void *to, const void *from, size_t size);
int cuMemsetD32_v2(void *to, unsigned value, size_t count);
int cuMemAlloc_v2(void **memory, size_t size);
int cuStreamSynchronize(void *stream);
int cuStreamBeginCapture_v2(void *stream, int mode);
int cuStreamEndCapture(void *stream, void **graph);
int cuEventRecord(void *event, void *stream);
int cuStreamWaitEvent(void *stream, void *event, unsigned flags);
int cuGraphLaunch(void *graph, void *stream);

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
int __cudaGetKernel(void **handle, const void *stub);
int cudaLaunchKernel(const void *handle, struct dim3 grid, struct dim3 block, void **arguments,
		     size_t shared, void *stream);
int cudaMemcpyAsync(void *to, const void *from, size_t size, int kind, void *stream);
int cudaStreamSynchronize(void *stream);
