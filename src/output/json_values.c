#include "output/json.h"

void json_set_number(json_t *object, const char *key, uint64_t number)
{
	json_object_set_new(object, key, json_integer((json_int_t)MIN(number, INT64_MAX)));
}

void json_set_text(json_t *object, const char *key, const char *text)
{
	json_object_set_new(object, key, text ? json_string(text) : json_null());
}

json_t *json_three(const uint32_t numbers[3])
{
	return json_pack("[III]", (json_int_t)numbers[0], (json_int_t)numbers[1],
			 (json_int_t)numbers[2]);
}

json_t *json_lines(const struct map *lines)
{
	json_t *object = json_object();
	VEC(struct map_entry) sorted = {0};

	map_for(entry, lines)
		vec_push(&sorted, *entry);
	vec_sort(&sorted, vec_compare_keys);
	vec_for(entry, &sorted) {
		char key[16];

		snprintf(key, sizeof(key), "%d", (int)entry->key);
		json_set_number(object, key, entry->value);
	}
	vec_free(&sorted);
	return object;
}

json_t *json_warnings(const struct report *report, const char *another)
{
	json_t *warnings = json_array();

	vec_for(warning, &report->warnings)
		json_array_append_new(warnings, json_string(*warning));
	if (another)
		json_array_append_new(warnings, json_string(another));
	return warnings;
}

void json_put(FILE *file, json_t *value, size_t flags)
{
	json_dumpf(value, file, flags | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
	json_decref(value);
}

char *json_text(json_t *value)
{
	char *text = alloc_checked(json_dumps(value, JSON_COMPACT | JSON_ENSURE_ASCII));

	json_decref(value);
	return text;
}
