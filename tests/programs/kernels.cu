/* Kernels and copies behind plain C functions, for Python to call through ctypes. */
#include <cuda_runtime.h>

__global__ void scale(float *values, int count)
{
	values[threadIdx.x % count] *= 2;
}

template <typename Value> static __global__ void fill(Value *values, Value value)
{
	values[threadIdx.x] = value;
}

extern "C" int launch_scale(void)
{
	scale<<<64, 256>>>(nullptr, 1);
	return cudaGetLastError();
}

extern "C" int launch_fill(void)
{
	fill<double><<<dim3(2, 3, 4), dim3(5, 6, 7), 0, (cudaStream_t)0x1234>>>(nullptr, 1);
	return cudaGetLastError();
}

extern "C" int launch_configured(void)
{
	cudaLaunchConfig_t config = {dim3(8, 9), dim3(32)};

	return cudaLaunchKernelEx(&config, scale, (float *)nullptr, 1);
}

extern "C" int move_memory(void)
{
	static char host[4096];
	void *device = nullptr;

	cudaMalloc(&device, 1 << 20);
	cudaMemcpyAsync(device, host, 4096, cudaMemcpyHostToDevice);
	cudaMemcpy(host, device, 100, cudaMemcpyDeviceToHost);
	cudaMemcpy2DAsync(device, 64, host, 64, 10, 20, cudaMemcpyHostToDevice);
	cudaMemsetAsync(device, 0, 512);
	return cudaDeviceSynchronize();
}
