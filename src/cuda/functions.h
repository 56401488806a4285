/* The functions of CUDA's libraries that are traced, and where their arguments are. */
#pragma once

#include "events.h"
#include "profile/record.h"

enum cuda_layer {
	LAYER_DRIVER,
	LAYER_RUNTIME,
	LAYER_CUDNN,
	LAYER_CUBLAS,
	LAYER_NCCL,
	LAYERS
};

enum cuda_action {
	CUDA_SPAN, /* only the time of the call, and what happens inside it */
	CUDA_LAUNCH,
	CUDA_GRAPH_LAUNCH,
	CUDA_COPY,
	CUDA_MEMSET,
	CUDA_ALLOCATE,
	CUDA_COLLECTIVE,
	CUDA_GEMM,
	CUDA_BEGIN_CAPTURE,
	CUDA_END_CAPTURE,
	CUDA_RECORD_EVENT,
	CUDA_WAIT_EVENT,
	/* These are not shown. They say what a handle stands for. */
	CUDA_HANDLE_FROM_NAME,
	CUDA_HANDLE_FROM_HANDLE,
	CUDA_REGISTER_STUB,
};

/* An operand is an argument, or a word of the structure that the first argument points to. */
#define ARGUMENT(index) (1 + (index))
#define POINTED(offset) (1 + CALL_ARGUMENTS + (offset) / 8)

enum launch_form {
	LAUNCH_DIM3,	/* two structures of three numbers, by value */
	LAUNCH_NUMBERS, /* six arguments */
	LAUNCH_CONFIG,	/* in the structure */
	LAUNCH_UNSIZED, /* the driver's oldest calls, whose sizes were set beforehand */
};

/* Operands that a function lacks are 0. */
struct cuda_function {
	const char *name; /* may be a glob; _ptsz and _ptds variants are implied */
	enum cuda_action action;
	uint8_t stream;
	uint8_t subject;    /* a kernel, an event, or a collective's data type */
	uint8_t factors[3]; /* of its size in bytes */
	uint8_t unit;	    /* a further factor */
	uint8_t kinds[2];   /* a cudaMemcpyKind, or two CUmemorytypes */
	uint8_t direction;  /* where it is fixed */
	uint8_t form;
	bool waits; /* it blocks until the GPU has caught up */
};

/* What one call asked for. */
struct cuda_call {
	uint64_t stream;
	uint64_t subject;
	uint64_t bytes;
	uint32_t grid[3]; /* for a GEMM: m, n and k */
	uint32_t block[3];
	enum direction direction;
};

/* The streams that these numbers stand for in every process. */
#define STREAM_PER_THREAD 2

/* NULL if that symbol is not traced. */
const struct cuda_function *cuda_function_named(enum cuda_layer layer, const char *symbol);
/* The native_flags that make its entry site send what cuda_call_read() needs. */
uint16_t cuda_function_flags(const struct cuda_function *function);
/* A bit for each register that holds one of those operands. */
uint16_t cuda_function_registers(const struct cuda_function *function);

struct cuda_call cuda_call_read(const struct cuda_function *function, const char *symbol,
				const struct cuda_event *event, size_t size);
