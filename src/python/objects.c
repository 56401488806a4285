#include "python/objects.h"

#include "base/intern.h"
#include "base/text.h"

#define MAX_DICT_ITEMS (1 << 20)
#define MAX_ATTRIBUTES 256
#define KEYS_HEADER_BYTES 64
#define STRING_HEADER_BYTES 96
#define KEYS_GENERAL 0
#define STRING_COMPACT 8
#define STRING_ASCII 16
/* In 3.12 a tagged pointer says that an instance has values in place of a dict. */
#define VALUES_TAG 1
#define INLINE_VALUES_VALID_BYTE 3

static uint64_t word_in(const uint8_t *bytes, size_t offset)
{
	uint64_t word;

	memcpy(&word, bytes + offset, sizeof(word));
	return word;
}

uint64_t object_type(const struct heap *heap, uint64_t object)
{
	return heap_word(heap, object + heap->layout->frames.object_type);
}

uint64_t type_flags(const struct heap *heap, uint64_t type)
{
	return heap_word(heap, type + heap->layout->objects.type_flags);
}

/* Allocated, or NULL. It trusts that the object is a string. */
static char *read_string(const struct heap *heap, uint64_t object)
{
	const struct frame_layout *layout = &heap->layout->frames;
	uint8_t header[STRING_HEADER_BYTES] = {0}, data[MAX_OBJECT_NAME * 4];
	uint64_t length, address;
	unsigned state, width;

	if (!heap_read(heap, object, header, layout->string_ascii_data))
		return NULL;
	length = word_in(header, layout->string_length);
	state = (uint32_t)word_in(header, layout->string_state) >> layout->string_kind_shift;
	width = state & 7;
	address = object +
		  (state & STRING_ASCII ? layout->string_ascii_data : layout->string_compact_data);
	if (!(state & STRING_COMPACT))
		address = heap_word(heap, object + layout->string_compact_data);
	if (length > MAX_OBJECT_NAME || !width || width > 4 ||
	    !heap_read(heap, address, data, length * width))
		return NULL;
	return text_from_code_points(data, length * width, width);
}

const char *object_string(const struct heap *heap, uint64_t object)
{
	char *text = NULL;

	if (object && type_flags(heap, object_type(heap, object)) & TYPE_IS_STRING)
		text = read_string(heap, object);
	return text ? intern_owned(text) : NULL;
}

/* Before 3.11 the width of an index follows from the size of the table. */
static uint64_t index_bytes(const struct object_layout *layout, const uint8_t *header)
{
	uint64_t size = word_in(header, layout->keys_size);

	if (layout->keys_log2_index_bytes)
		return UINT64_C(1) << (header[layout->keys_log2_index_bytes] & 63);
	return size * (size <= UINT8_MAX ? 1 : size <= UINT16_MAX ? 2 : 4);
}

/* `values` is 0 unless they are kept apart from the keys, as for instances of one class. */
static void read_table(const struct heap *heap, uint64_t keys, uint64_t values,
		       struct dict_items *items)
{
	const struct object_layout *layout = &heap->layout->objects;
	uint8_t header[KEYS_HEADER_BYTES] = {0};
	uint64_t count, *entries, *apart;
	size_t width;

	if (!heap_read(heap, keys, header, layout->keys_indices))
		return;
	count = word_in(header, layout->keys_count);
	if (count > MAX_DICT_ITEMS)
		return;
	/* An entry is a key and a value, after a hash unless all keys are strings. */
	width = layout->keys_kind && header[layout->keys_kind] != KEYS_GENERAL ? 2 : 3;
	entries = alloc_zeroed(count * (width + 1), sizeof(*entries));
	apart = entries + count * width;
	if (heap_read(heap, keys + layout->keys_indices + index_bytes(layout, header), entries,
		      count * width * sizeof(*entries)) &&
	    (!values ||
	     heap_read(heap, values + layout->values_items, apart, count * sizeof(*apart)))) {
		for (size_t i = 0; i < count; i++) {
			const uint64_t *pair = &entries[(i + 1) * width - 2];
			struct dict_item item = {pair[0], values ? apart[i] : pair[1]};

			if (item.key && item.value)
				vec_push(items, item);
		}
	}
	free(entries);
}

void dict_read(const struct heap *heap, uint64_t dict, struct dict_items *items)
{
	const struct object_layout *layout = &heap->layout->objects;

	items->count = 0;
	if (dict && type_flags(heap, object_type(heap, dict)) & TYPE_IS_DICT)
		read_table(heap, heap_word(heap, dict + layout->dict_keys),
			   heap_word(heap, dict + layout->dict_values), items);
}

/* Where the values are of an instance that has no dict of its own; or 0. */
static uint64_t values_without_dict(const struct heap *heap, uint64_t object, uint64_t type,
				    uint64_t dict)
{
	const struct object_layout *layout = &heap->layout->objects;
	uint64_t values;
	uint8_t valid = 0;

	if (dict & VALUES_TAG)
		return dict + VALUES_TAG;
	if (layout->managed_values)
		return heap_word(heap, object + (uint64_t)layout->managed_values);
	if (!(type_flags(heap, type) & layout->inline_values_flag))
		return 0;
	values = object + heap_word(heap, type + layout->type_basic_size);
	heap_read(heap, values + INLINE_VALUES_VALID_BYTE, &valid, sizeof(valid));
	return valid ? values : 0;
}

void object_read_attributes(const struct heap *heap, uint64_t object, struct dict_items *items)
{
	const struct object_layout *layout = &heap->layout->objects;
	uint64_t type = object_type(heap, object), dict = 0, values = 0;
	int64_t offset = (int64_t)heap_word(heap, type + layout->type_dict_offset);

	if (type_flags(heap, type) & layout->managed_dict_flag) {
		dict = heap_word(heap, object + (uint64_t)layout->managed_dict);
		values = values_without_dict(heap, object, type, dict);
	} else if (offset > 0) {
		dict = heap_word(heap, object + (uint64_t)offset);
	}
	items->count = 0;
	if (values)
		read_table(heap, heap_word(heap, type + layout->type_shared_keys), values, items);
	else
		dict_read(heap, dict, items);
}

uint64_t dict_items_find(const struct heap *heap, const struct dict_items *items, const char *key)
{
	const struct frame_layout *layout = &heap->layout->frames;
	uint8_t bytes[STRING_HEADER_BYTES + MAX_OBJECT_NAME];
	size_t length = MIN(strlen(key), MAX_OBJECT_NAME);

	vec_for(item, items) {
		if (heap_read(heap, item->key, bytes, layout->string_ascii_data + length) &&
		    word_in(bytes, layout->string_length) == length &&
		    memcmp(bytes + layout->string_ascii_data, key, length) == 0)
			return item->value;
	}
	return 0;
}

const char *thread_object_name(const struct heap *heap, uint64_t object)
{
	struct dict_items items = {0};
	const char *name = NULL;

	object_read_attributes(heap, object, &items);
	if (items.count <= MAX_ATTRIBUTES && dict_items_find(heap, &items, "_started"))
		name = object_string(heap, dict_items_find(heap, &items, "_name"));
	vec_free(&items);
	return name;
}

const char *object_attribute_string(const struct heap *heap, uint64_t object, const char *name)
{
	struct dict_items items = {0};
	const char *text = NULL;

	object_read_attributes(heap, object, &items);
	if (items.count <= MAX_ATTRIBUTES)
		text = object_string(heap, dict_items_find(heap, &items, name));
	vec_free(&items);
	return text;
}

const char *type_short_name(const char *dotted)
{
	const char *dot = strrchr(dotted, '.');

	return dot ? dot + 1 : dotted;
}

bool type_read_name(const struct heap *heap, uint64_t type, const char **module, const char **name)
{
	const struct object_layout *layout = &heap->layout->objects;
	struct dict_items items = {0};
	char text[MAX_OBJECT_NAME];
	bool is_read =
		heap_string(heap, heap_word(heap, type + layout->type_name), text, sizeof(text));
	const char *last = is_read ? type_short_name(text) : "";

	*name = intern(last);
	*module = NULL;
	if (type_flags(heap, type) & TYPE_IS_HEAP) {
		dict_read(heap, heap_word(heap, type + layout->type_dict), &items);
		*module = object_string(heap, dict_items_find(heap, &items, "__module__"));
		vec_free(&items);
	} else if (last == text) {
		*module = intern("builtins");
	}
	if (!*module && is_read && last != text)
		*module = intern_printf("%.*s", (int)(last - text - 1), text);
	return is_read;
}
