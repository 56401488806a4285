/* Python's objects as a target may forge them. An input is laid out as memory, here in our own. */
#include <sys/mman.h>
#include <unistd.h>

#include "cuda/handles.h"
#include "fuzz.h"
#include "python/layouts.h"
#include "python/objects.h"

/* Low, so that a few bytes make a pointer into it. */
#define BASE 0x100000
#define BYTES 0x10000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint64_t *memory;
	struct kernel_handles handles = {0};
	struct dict_items items = {0};
	struct heap heap = {getpid(), py_layout_find(8 + (int)(size % 8), false)};
	const char *module, *name;

	if (!memory)
		memory = mmap((void *)BASE, BYTES, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	memset(memory, 0, BYTES);
	memcpy(memory, data, MIN(size, BYTES));
	/* A word whose top byte is odd stands for a pointer. */
	for (size_t i = 0; i < BYTES / sizeof(*memory); i++) {
		if (memory[i] >> 56 & 1 && memory[i] >> 56 != UINT8_MAX)
			memory[i] = BASE + memory[i] % 256 * sizeof(*memory);
	}
	dict_read(&heap, BASE, &items);
	dict_items_find(&heap, &items, "name");
	object_string(&heap, BASE);
	object_attribute_string(&heap, BASE, "__name__");
	thread_object_name(&heap, BASE);
	type_read_name(&heap, BASE, &module, &name);
	handles_follow_paths(&handles, heap.tid, BASE);
	vec_free(&items);
	return 0;
}
