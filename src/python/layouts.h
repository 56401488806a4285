/* One description for each CPython version. No other file tests a version number. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "settings.h"

#define OPCODE_COUNT 256

/* Byte offsets for reading objects from user space; 0 where a version lacks the field. */
struct object_layout {
	uint16_t interpreter_modules;
	uint16_t header_size;

	uint16_t type_name, type_basic_size, type_dealloc, type_flags, type_base, type_dict;
	uint16_t type_dict_offset, type_subclasses, type_shared_keys;
	uint16_t type_call, type_new, type_vectorcall, type_vectorcall_offset;
	/* From 3.12 a static builtin type keeps these in the interpreter's state. */
	uint16_t static_type_dict, static_type_subclasses, static_type_size;

	uint16_t function_definition, function_self, function_module;
	uint16_t method_definition, wrapper_function, weak_referent;

	uint16_t dict_keys, dict_values, values_items;
	uint16_t keys_size, keys_log2_index_bytes, keys_kind, keys_count, keys_indices;
	/* From 3.11 an instance's attributes need not be in a dict. */
	uint16_t managed_dict_flag, inline_values_flag;
	int16_t managed_dict, managed_values;
};

enum line_format {
	LINES_LNOTAB,
	LINES_RANGES,
	LINES_LOCATIONS,
};

/* An offset that the interpreter states itself, in _Py_DebugOffsets. */
struct stated_offset {
	uint16_t member; /* where in py_layout ours is */
	uint16_t position;
	bool is_movable; /* patch releases change it, so theirs is taken; else it must agree */
};

struct py_layout {
	struct frame_layout frames;
	struct object_layout objects;
	struct stated_offset stated[32];
	uint64_t used_opcodes[OPCODE_COUNT / 64]; /* none where calls need no opcode table */
	uint8_t opcode_roles[OPCODE_COUNT];
	enum line_format line_format;
	int minor;
	bool free_threaded;
	bool eval_takes_state; /* as its first argument, before the frame */
};

const struct py_layout *py_layout_find(int minor, bool free_threaded);
/* "3.8 to 3.15" */
const char *py_layout_versions(void);
