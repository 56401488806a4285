#include "profile/record.h"

const char *kind_name(enum kind kind)
{
	static const char *const names[KINDS] = {"thread", "python", "native", "cuda",
						 "kernel", "gc",     "gil"};

	return names[kind];
}

const char *direction_name(enum direction direction)
{
	static const char *const names[DIRECTIONS] = {
		NULL,		"host_to_device", "device_to_host", "device_to_device",
		"host_to_host", "unknown"};

	return names[direction];
}
