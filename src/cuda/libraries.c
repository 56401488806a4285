#include "cuda/libraries.h"

#include <fnmatch.h>

#include "base/intern.h"
#include "base/text.h"
#include "process/proc.h"

#define STUB_PREFIX "__device_stub_"
#define HANDLE_ENDING "8__handle"

const char *const cuda_library_globs[] = {"libcuda.so.1",   "libcudart*.so*", "libcudnn*.so*",
					  "libcublas*.so*", "libnccl*.so*",   NULL};

/* Wheels add a hash to a bundled library's SONAME. */
static const char *const sonames[LAYERS] = {"libcuda.so*", "libcudart[.-]*", "libcudnn*",
					    "libcublas*", "libnccl[.-]*"};

/* The names alone do not tell: XLA defines trampolines under them. The runtime's own symbols do. */
static bool has_static_runtime(struct elf_file *elf)
{
	/* Reading a large symbol table is slow, so first see whether it imports what the runtime
	 * needs. */
	if (!elf_imports(elf, "shm_open") || !elf_imports(elf, "dlopen"))
		return false;
	elf_load_symbols(elf);
	vec_for(symbol, &elf->symbols) {
		if (text_starts_with(symbol->name, "libcudart_static_") ||
		    text_starts_with(symbol->name, "__cudart") ||
		    text_starts_with(symbol->name, "_ZN6cudart"))
			return true;
	}
	elf_file_trim(elf);
	return false;
}

static enum cuda_layer layer_of(struct elf_file *elf)
{
	for (enum cuda_layer layer = 0; layer < LAYERS; layer++) {
		if (fnmatch(sonames[layer], library_name(elf), 0) == 0)
			return layer;
	}
	return has_static_runtime(elf) ? LAYER_RUNTIME : LAYERS;
}

void cuda_functions_in(struct elf_file *elf, struct cuda_matches *matches)
{
	enum cuda_layer layer = layer_of(elf);

	if (layer == LAYERS)
		return;
	elf_load_symbols(elf);
	vec_for(symbol, &elf->symbols) {
		const struct cuda_function *function =
			symbol->is_function ? cuda_function_named(layer, symbol->name) : NULL;

		if (function)
			vec_push(matches, (struct cuda_match){symbol->address, intern(symbol->name),
							      function});
	}
}

/* nvcc 13 keeps it in a static variable of the kernel's stub, whose name holds the kernel's. */
static const char *kernel_of_handle_symbol(const char *symbol)
{
	char *stub;
	size_t length;

	if (!text_starts_with(symbol, "_ZZ") || !text_ends_with(symbol, HANDLE_ENDING))
		return NULL;
	length = strtoul(symbol + strspn(symbol, "_ZL"), &stub, 10);
	if (!text_starts_with(stub, STUB_PREFIX "_Z") || length <= strlen(STUB_PREFIX) ||
	    length > strlen(stub))
		return NULL;
	return intern_printf("%.*s", (int)(length - strlen(STUB_PREFIX)),
			     stub + strlen(STUB_PREFIX));
}

void cuda_read_kept_handles(struct elf_file *elf, pid_t tid, uint64_t bias, struct map *names)
{
	if (!elf->has_symbols && !elf_imports(elf, "__cudaGetKernel"))
		return;
	elf_load_symbols(elf);
	vec_for(symbol, &elf->symbols) {
		const char *kernel =
			symbol->is_function ? NULL : kernel_of_handle_symbol(symbol->name);
		uint64_t handle = kernel ? memory_word(tid, bias + symbol->address) : 0;

		if (handle)
			map_set_pointer(names, handle, kernel);
	}
}
