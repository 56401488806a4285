/* What the formats that are JSON share. */
#pragma once

#include <jansson.h>

#include "profile/report.h"

void json_set_number(json_t *object, const char *key, uint64_t number);
void json_set_text(json_t *object, const char *key, const char *text);
json_t *json_three(const uint32_t numbers[3]);
json_t *json_lines(const struct map *lines);
/* `another` may be NULL. */
json_t *json_warnings(const struct report *report, const char *another);

/* These take over `value`. */
void json_put(FILE *file, json_t *value, size_t flags);
char *json_text(json_t *value);

/* The JSON report, with something else in place of each process's nodes and functions. */
typedef void tree_writer(FILE *file, const struct report_process *process);
void json_write_around(FILE *file, const struct report *report, tree_writer *write_tree);
