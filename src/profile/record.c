#include "profile/record.h"

#include "base/intern.h"
#include "base/text.h"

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

const char *short_path(const char *path)
{
	const char *name = text_base_name(path);
	const char *folder = name > path ? memrchr(path, '/', (size_t)(name - path - 1)) : NULL;

	return folder ? folder + 1 : path;
}

const char *short_library(const char *name)
{
	const char *tag = name ? strstr(name, ".cpython-") : NULL;

	if (!name)
		return "";
	if (!tag)
		tag = strstr(name, ".abi3.");
	return tag ? intern_printf("%.*s", (int)(tag - name), name) : name;
}

const char *symbol_place(const struct symbol *symbol)
{
	return symbol->file && symbol->kind != KIND_GIL ? symbol->file : kind_name(symbol->kind);
}
