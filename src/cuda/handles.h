/*
 * Names for the opaque handles by which kernels are launched. Most are learnt as the handles are
 * made. For one that was made before attach, a known handle shows where in the driver's structures
 * a name lies, and the same path is followed from the unknown one.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/map.h"
#include "base/vec.h"

/* From a handle: a pointer at `first`, and if `second` is not negative, another at that. */
struct name_path {
	int16_t first;
	int16_t second;
	const char *example; /* the name that it was learnt from */
	bool is_confirmed;   /* by another name */
};

struct kernel_handles {
	struct map names; /* handle -> mangled name */
	VEC(struct name_path) paths;
	unsigned lessons;
	bool is_unusual; /* a handle has shown that this driver lays them out in its own way */
};

/* nvcc gives a kernel with a device lambda another name on the host, which does not demangle. */
bool kernel_name_is_hosts(const char *name);

void handles_add(struct kernel_handles *handles, pid_t tid, uint64_t handle, const char *name);
/* NULL unless a path leads to one name that holds up. */
const char *handles_follow_paths(const struct kernel_handles *handles, pid_t tid, uint64_t handle);
void handles_free(struct kernel_handles *handles);
