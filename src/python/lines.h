/* From a place in bytecode to a line of source. */
#pragma once

#include "python/layouts.h"

/* 0 if the table has no line for that byte offset. */
int32_t line_table_find(enum line_format format, const uint8_t *table, size_t size,
			int32_t first_line, int32_t offset);
