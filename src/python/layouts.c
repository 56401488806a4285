#include "python/layouts.h"

#include "base/alloc.h"
#include "base/intern.h"

#define STATED(member, position, is_movable)                                                       \
	{                                                                                          \
		offsetof(struct py_layout, member), position, is_movable                           \
	}

static const struct py_layout layouts[] = {
#include "python/layouts.inc"
};

const struct py_layout *py_layout_find(int minor, bool free_threaded)
{
	for (size_t i = 0; i < COUNT_OF(layouts); i++) {
		if (layouts[i].minor == minor && layouts[i].free_threaded == free_threaded)
			return &layouts[i];
	}
	return NULL;
}

const char *py_layout_versions(void)
{
	return intern_printf("3.%d to 3.%d", layouts[0].minor,
			     layouts[COUNT_OF(layouts) - 1].minor);
}
