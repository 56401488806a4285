/* The one table, for CUDA 11 to 13, cuDNN 8 and 9, cuBLAS, cuBLASLt and NCCL. */
#include "cuda/functions.h"

#include <fnmatch.h>
#include <stdio.h>

#include "base/text.h"

#define A ARGUMENT
#define TO_DEVICE .direction = DIRECTION_TO_DEVICE
#define TO_HOST .direction = DIRECTION_TO_HOST
#define ON_DEVICE .direction = DIRECTION_ON_DEVICE
#define DRIVER_2D .factors = {POINTED(112), POINTED(120)}, .kinds = {POINTED(16), POINTED(72)}
#define DRIVER_3D                                                                                  \
	.factors = {POINTED(176), POINTED(184), POINTED(192)}, .kinds = {POINTED(32), POINTED(120)}
#define RUNTIME_3D .factors = {POINTED(128), POINTED(136), POINTED(144)}, .kinds = {POINTED(152)}

/* clang-format off */
static const struct cuda_function driver[] = {
	{"cuLaunchKernel", CUDA_LAUNCH, A(8), A(0), .form = LAUNCH_NUMBERS},
	{"cuLaunchCooperativeKernel", CUDA_LAUNCH, A(8), A(0), .form = LAUNCH_NUMBERS},
	{"cuLaunchKernelEx", CUDA_LAUNCH, POINTED(32), A(1), .form = LAUNCH_CONFIG},
	{"cuLaunch", CUDA_LAUNCH, 0, A(0), .form = LAUNCH_UNSIZED},
	{"cuLaunchGrid", CUDA_LAUNCH, 0, A(0), .form = LAUNCH_UNSIZED},
	{"cuLaunchGridAsync", CUDA_LAUNCH, A(3), A(0), .form = LAUNCH_UNSIZED},
	{"cuLaunchCooperativeKernelMultiDevice", CUDA_LAUNCH, 0, POINTED(0), .form = LAUNCH_UNSIZED},
	{"cuLaunchHostFunc"},
	{"cuGraphLaunch", CUDA_GRAPH_LAUNCH, A(1)},
	{"cuGraphInstantiate*"},
	{"cuStreamBeginCapture*", CUDA_BEGIN_CAPTURE, A(0)},
	{"cuStreamEndCapture", CUDA_END_CAPTURE, A(0)},
	{"cuEventRecord", CUDA_RECORD_EVENT, A(1), A(0)},
	{"cuEventRecordWithFlags", CUDA_RECORD_EVENT, A(1), A(0)},
	{"cuStreamWaitEvent", CUDA_WAIT_EVENT, A(0), A(1)},

	{"cuMemcpy", CUDA_COPY, .factors = {A(2)}, .waits = true},
	{"cuMemcpyAsync", CUDA_COPY, A(3), .factors = {A(2)}},
	{"cuMemcpyHtoD_v2", CUDA_COPY, .factors = {A(2)}, TO_DEVICE, .waits = true},
	{"cuMemcpyDtoH_v2", CUDA_COPY, .factors = {A(2)}, TO_HOST, .waits = true},
	{"cuMemcpyDtoD_v2", CUDA_COPY, .factors = {A(2)}, ON_DEVICE},
	{"cuMemcpyHtoDAsync_v2", CUDA_COPY, A(3), .factors = {A(2)}, TO_DEVICE},
	{"cuMemcpyDtoHAsync_v2", CUDA_COPY, A(3), .factors = {A(2)}, TO_HOST},
	{"cuMemcpyDtoDAsync_v2", CUDA_COPY, A(3), .factors = {A(2)}, ON_DEVICE},
	{"cuMemcpyPeer", CUDA_COPY, .factors = {A(4)}, ON_DEVICE},
	{"cuMemcpyPeerAsync", CUDA_COPY, A(5), .factors = {A(4)}, ON_DEVICE},
	{"cuMemcpy2D_v2", CUDA_COPY, DRIVER_2D, .waits = true},
	{"cuMemcpy2DUnaligned_v2", CUDA_COPY, DRIVER_2D, .waits = true},
	{"cuMemcpy2DAsync_v2", CUDA_COPY, A(1), DRIVER_2D},
	{"cuMemcpy3D_v2", CUDA_COPY, DRIVER_3D, .waits = true},
	{"cuMemcpy3DAsync_v2", CUDA_COPY, A(1), DRIVER_3D},
	{"cuMemcpy*BatchAsync*"},
	{"cuMemsetD8_v2", CUDA_MEMSET, .factors = {A(2)}},
	{"cuMemsetD16_v2", CUDA_MEMSET, .factors = {A(2)}, .unit = 2},
	{"cuMemsetD32_v2", CUDA_MEMSET, .factors = {A(2)}, .unit = 4},
	{"cuMemsetD8Async", CUDA_MEMSET, A(3), .factors = {A(2)}},
	{"cuMemsetD16Async", CUDA_MEMSET, A(3), .factors = {A(2)}, .unit = 2},
	{"cuMemsetD32Async", CUDA_MEMSET, A(3), .factors = {A(2)}, .unit = 4},
	{"cuMemsetD2D8[_A][vs]*", CUDA_MEMSET, .factors = {A(3), A(4)}},
	{"cuMemsetD2D16[_A][vs]*", CUDA_MEMSET, .factors = {A(3), A(4)}, .unit = 2},
	{"cuMemsetD2D32[_A][vs]*", CUDA_MEMSET, .factors = {A(3), A(4)}, .unit = 4},

	{"cuMemAlloc_v2", CUDA_ALLOCATE, .factors = {A(1)}},
	{"cuMemAllocAsync", CUDA_ALLOCATE, A(2), .factors = {A(1)}},
	{"cuMemAllocFromPoolAsync", CUDA_ALLOCATE, A(3), .factors = {A(1)}},
	{"cuMemAllocManaged", CUDA_ALLOCATE, .factors = {A(1)}},
	{"cuMemAllocPitch_v2", CUDA_ALLOCATE, .factors = {A(2), A(3)}},
	{"cuMemAllocHost_v2", CUDA_ALLOCATE, .factors = {A(1)}},
	{"cuMemHostAlloc", CUDA_ALLOCATE, .factors = {A(1)}},
	{"cuMemCreate", CUDA_ALLOCATE, .factors = {A(1)}},
	{"cuMemFree_v2"}, {"cuMemFreeAsync"}, {"cuMemFreeHost"}, {"cuMemRelease"},

	{"cuCtxSynchronize", .waits = true},
	{"cuCtxSynchronize_v2", .waits = true},
	{"cuStreamSynchronize", .waits = true},
	{"cuEventSynchronize", .waits = true},

	{"cuModuleGetFunction", CUDA_HANDLE_FROM_NAME},
	{"cuLibraryGetKernel", CUDA_HANDLE_FROM_NAME},
	{"cuKernelGetFunction", CUDA_HANDLE_FROM_HANDLE, 0, A(1)},
	{0},
};

/* __cudaLaunchKernel is left out, as it only jumps to cudaLaunchKernel. */
static const struct cuda_function runtime[] = {
	{"cudaLaunchKernel", CUDA_LAUNCH, A(7), A(0), .form = LAUNCH_DIM3},
	{"cudaLaunchCooperativeKernel", CUDA_LAUNCH, A(7), A(0), .form = LAUNCH_DIM3},
	{"cudaLaunchKernelExC", CUDA_LAUNCH, POINTED(32), A(1), .form = LAUNCH_CONFIG},
	{"cudaLaunchCooperativeKernelMultiDevice", CUDA_LAUNCH, 0, POINTED(0), .form = LAUNCH_UNSIZED},
	{"cudaLaunchHostFunc"},
	{"cudaGraphLaunch", CUDA_GRAPH_LAUNCH, A(1)},
	{"cudaGraphInstantiate*"},
	{"cudaStreamBeginCapture*", CUDA_BEGIN_CAPTURE, A(0)},
	{"cudaStreamEndCapture", CUDA_END_CAPTURE, A(0)},
	{"cudaEventRecord", CUDA_RECORD_EVENT, A(1), A(0)},
	{"cudaEventRecordWithFlags", CUDA_RECORD_EVENT, A(1), A(0)},
	{"cudaStreamWaitEvent", CUDA_WAIT_EVENT, A(0), A(1)},

	{"cudaMemcpy", CUDA_COPY, .factors = {A(2)}, .kinds = {A(3)}, .waits = true},
	{"cudaMemcpyAsync", CUDA_COPY, A(4), .factors = {A(2)}, .kinds = {A(3)}},
	{"cudaMemcpy2D", CUDA_COPY, .factors = {A(4), A(5)}, .kinds = {A(6)}, .waits = true},
	{"cudaMemcpy2DAsync", CUDA_COPY, A(7), .factors = {A(4), A(5)}, .kinds = {A(6)}},
	{"cudaMemcpy3D", CUDA_COPY, RUNTIME_3D, .waits = true},
	{"cudaMemcpy3DAsync", CUDA_COPY, A(1), RUNTIME_3D},
	{"cudaMemcpyPeer", CUDA_COPY, .factors = {A(4)}, ON_DEVICE},
	{"cudaMemcpyPeerAsync", CUDA_COPY, A(5), .factors = {A(4)}, ON_DEVICE},
	{"cudaMemcpy*Symbol", CUDA_COPY, .factors = {A(2)}, .kinds = {A(4)}, .waits = true},
	{"cudaMemcpy*SymbolAsync", CUDA_COPY, A(5), .factors = {A(2)}, .kinds = {A(4)}},
	{"cudaMemcpy*BatchAsync"}, {"cudaMemcpy*Array*"},
	{"cudaMemset", CUDA_MEMSET, .factors = {A(2)}},
	{"cudaMemsetAsync", CUDA_MEMSET, A(3), .factors = {A(2)}},
	{"cudaMemset2D", CUDA_MEMSET, .factors = {A(3), A(4)}},
	{"cudaMemset2DAsync", CUDA_MEMSET, A(5), .factors = {A(3), A(4)}},
	{"cudaMemset3D*"},

	{"cudaMalloc", CUDA_ALLOCATE, .factors = {A(1)}},
	{"cudaMallocAsync", CUDA_ALLOCATE, A(2), .factors = {A(1)}},
	{"cudaMallocFromPoolAsync", CUDA_ALLOCATE, A(3), .factors = {A(1)}},
	{"cudaMallocManaged", CUDA_ALLOCATE, .factors = {A(1)}},
	{"cudaMallocPitch", CUDA_ALLOCATE, .factors = {A(2), A(3)}},
	{"cudaMallocHost", CUDA_ALLOCATE, .factors = {A(1)}},
	{"cudaHostAlloc", CUDA_ALLOCATE, .factors = {A(1)}},
	{"cudaFree"}, {"cudaFreeAsync"}, {"cudaFreeHost"},

	{"cudaDeviceSynchronize", .waits = true},
	{"cudaThreadSynchronize", .waits = true},
	{"cudaStreamSynchronize", .waits = true},
	{"cudaEventSynchronize", .waits = true},

	{"cudaLibraryGetKernel", CUDA_HANDLE_FROM_NAME},
	{"__cudaGetKernel", CUDA_HANDLE_FROM_HANDLE, 0, A(1)},
	{"cudaGetKernel", CUDA_HANDLE_FROM_HANDLE, 0, A(1)},
	{"cudaGetFuncBySymbol", CUDA_HANDLE_FROM_HANDLE, 0, A(1)},
	{"__cudaRegisterFunction", CUDA_REGISTER_STUB, 0, A(1)},
	{0},
};

/* Their plans and descriptors are opaque, so a call is described by the kernels launched inside it. */
static const struct cuda_function cudnn[] = {
	{"cudnnBackendExecute"}, {"cudnnBackendFinalize"}, {"cudnnFusedOpsExecute"}, {"cudnnCTCLoss*"},
	{"cudnnConvolution*Forward"}, {"cudnnConvolutionBackward[BDF]*"}, {"cudnnFind*Algorithm*"},
	{"cudnnBatchNormalization*"}, {"cudnnNormalization*"}, {"cudnnRNNForward*"}, {"cudnnRNNBackward*"},
	{"cudnnMultiHeadAttn*"}, {"cudnn[ADLPS]*Forward"}, {"cudnn[ADLPS]*Backward"},
	{"cudnnAddTensor"}, {"cudnnOpTensor"}, {"cudnnReduceTensor"}, {"cudnnTransformTensor"},
	{0},
};

static const struct cuda_function cublas[] = {
	{"cublas?gemm_v2*", CUDA_GEMM}, {"cublasHgemm", CUDA_GEMM}, {"cublas?gemmEx*", CUDA_GEMM},
	{"cublas?gemmBatched*", CUDA_GEMM}, {"cublas?gemmStridedBatched*", CUDA_GEMM},
	{"cublasGemmEx*", CUDA_GEMM}, {"cublasGemmBatchedEx*", CUDA_GEMM},
	{"cublasGemmStridedBatchedEx*", CUDA_GEMM}, {"cublas*GroupedBatched*"},
	{"cublas?gemv_v2"}, {"cublas?dot_v2"}, {"cublasDotEx"}, {"cublas?axpy_v2"}, {"cublas?trsm_v2"},
	{"cublas?trsmBatched"}, {"cublas?getrfBatched"}, {"cublas?getrsBatched"},
	{"cublasLtMatmul"}, {"cublasLtMatrixTransform"},
	{0},
};

static const struct cuda_function nccl[] = {
	{"ncclAllReduce", CUDA_COLLECTIVE, A(6), A(3), {A(2)}},
	{"ncclReduceScatter", CUDA_COLLECTIVE, A(6), A(3), {A(2)}},
	{"ncclBroadcast", CUDA_COLLECTIVE, A(6), A(3), {A(2)}},
	{"ncclGather", CUDA_COLLECTIVE, A(6), A(3), {A(2)}},
	{"ncclScatter", CUDA_COLLECTIVE, A(6), A(3), {A(2)}},
	{"ncclReduce", CUDA_COLLECTIVE, A(7), A(3), {A(2)}},
	{"ncclAllGather", CUDA_COLLECTIVE, A(5), A(3), {A(2)}},
	{"ncclAlltoAll", CUDA_COLLECTIVE, A(5), A(3), {A(2)}},
	{"ncclBcast", CUDA_COLLECTIVE, A(5), A(2), {A(1)}},
	{"ncclSend", CUDA_COLLECTIVE, A(5), A(2), {A(1)}},
	{"ncclRecv", CUDA_COLLECTIVE, A(5), A(2), {A(1)}},
	{"ncclGroupEnd"},
	{0},
};
/* clang-format on */

const struct cuda_function *cuda_function_named(enum cuda_layer layer, const char *symbol)
{
	static const struct cuda_function *const tables[LAYERS] = {driver, runtime, cudnn, cublas,
								   nccl};
	char name[64];
	size_t length = strlen(symbol);

	if (length >= sizeof(name) || strchr(symbol, '.') ||
	    !(text_starts_with(symbol, "cu") || text_starts_with(symbol, "__cuda") ||
	      text_starts_with(symbol, "nccl")))
		return NULL;
	if (text_ends_with(symbol, "_ptsz") || text_ends_with(symbol, "_ptds"))
		length -= strlen("_ptsz");
	snprintf(name, sizeof(name), "%.*s", (int)length, symbol);
	for (const struct cuda_function *function = tables[layer]; function->name; function++) {
		if (fnmatch(function->name, name, 0) == 0)
			return function;
	}
	return NULL;
}
