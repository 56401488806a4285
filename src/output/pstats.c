/*
 * What pstats and snakeviz read: one marshalled dict, (file, line, name) -> (primitive calls,
 * calls, own seconds, total seconds, callers). A primitive call is one that is not recursive.
 */
#include "base/clock.h"
#include "base/intern.h"
#include "output/formats.h"

#define LONG_DIGIT_BITS 15

struct figures {
	uint64_t primitive_calls;
	uint64_t calls;
	uint64_t self;
	uint64_t total;
	uint32_t open; /* how often it is on the path */
};

struct entry {
	const char *file;
	int32_t line;
	const char *name;
	size_t number;
	struct figures figures;
	struct map callers; /* entry -> struct figures */
};

struct table {
	VEC(struct entry *) entries;
	struct map by_key;
	struct map by_symbol;
	VEC(struct entry *) path;
};

/* Symbols that differ only in what a key has no room for, such as a kernel's grid, are one entry.
 */
static struct entry *entry_of(struct table *table, const struct report_node *node)
{
	struct entry *entry = map_get_pointer(&table->by_symbol, node->symbol_id);
	struct entry wanted = {node->symbol->file, node->symbol->line, node->symbol->name};
	uint64_t key;

	if (entry)
		return entry;
	if (node->symbol->kind != KIND_PYTHON)
		wanted = (struct entry){intern("~"), 0, intern_printf("<%s>", node->symbol->name)};
	key = hash_mix(hash_mix(hash_mix(0, (uintptr_t)wanted.file), (uintptr_t)wanted.name),
		       (uint64_t)wanted.line);
	entry = map_get_pointer(&table->by_key, key);
	if (!entry) {
		entry = alloc_zeroed(1, sizeof(*entry));
		*entry = wanted;
		entry->number = table->entries.count;
		vec_push(&table->entries, entry);
		map_set_pointer(&table->by_key, key, entry);
	}
	map_set_pointer(&table->by_symbol, node->symbol_id, entry);
	return entry;
}

static void count(struct figures *figures, const struct report_node *node, bool is_leaving)
{
	if (is_leaving) {
		figures->open--;
		return;
	}
	figures->calls += node->own.calls;
	figures->self += node->own.time;
	if (figures->open++ == 0) {
		figures->primitive_calls += node->own.calls;
		figures->total += node->total.time;
	}
}

static void add_node(void *context, const struct report_node *node, bool is_leaving)
{
	struct table *table = context;
	struct entry *entry = node->symbol ? entry_of(table, node) : NULL;

	if (!entry)
		return;
	table->path.count -= is_leaving;
	count(&entry->figures, node, is_leaving);
	if (table->path.count) {
		uint64_t caller = (uintptr_t)vec_last(&table->path);

		if (!map_get(&entry->callers, caller))
			map_set_pointer(&entry->callers, caller,
					alloc_zeroed(1, sizeof(struct figures)));
		count(map_get_pointer(&entry->callers, caller), node, is_leaving);
	}
	if (!is_leaving)
		vec_push(&table->path, entry);
}

static void put_typed(FILE *file, char type, int32_t number)
{
	fputc(type, file);
	fwrite(&number, sizeof(number), 1, file);
}

static void put_count(FILE *file, uint64_t count)
{
	uint16_t digits[5];
	int32_t size = 0;

	if (count <= INT32_MAX) {
		put_typed(file, 'i', (int32_t)count);
		return;
	}
	for (; count; count >>= LONG_DIGIT_BITS)
		digits[size++] = count & ((1 << LONG_DIGIT_BITS) - 1);
	put_typed(file, 'l', size);
	fwrite(digits, sizeof(digits[0]), (size_t)size, file);
}

static void put_seconds(FILE *file, uint64_t time)
{
	double seconds = (double)time / SECOND;

	fputc('g', file);
	fwrite(&seconds, sizeof(seconds), 1, file);
}

static void put_text(FILE *file, const char *text)
{
	put_typed(file, 'u', (int32_t)strlen(text));
	fputs(text, file);
}

static void put_key(FILE *file, const struct entry *entry)
{
	put_typed(file, '(', 3);
	put_text(file, entry->file);
	put_typed(file, 'i', entry->line);
	put_text(file, entry->name);
}

/* For a caller the two counts are the other way round. */
static void put_figures(FILE *file, const struct figures *figures, bool is_caller)
{
	put_typed(file, '(', is_caller ? 4 : 5);
	put_count(file, is_caller ? figures->calls : figures->primitive_calls);
	put_count(file, is_caller ? figures->primitive_calls : figures->calls);
	put_seconds(file, figures->self);
	put_seconds(file, figures->total);
}

static int compare_callers(const void *left, const void *right)
{
	const struct entry *a = (const void *)((const struct map_entry *)left)->key,
			   *b = (const void *)((const struct map_entry *)right)->key;

	return COMPARE(a->number, b->number);
}

static void put_entry(FILE *file, const struct entry *entry)
{
	VEC(struct map_entry) callers = {0};

	put_key(file, entry);
	put_figures(file, &entry->figures, false);
	map_for(caller, &entry->callers)
		vec_push(&callers, *caller);
	vec_sort(&callers, compare_callers);
	fputc('{', file);
	vec_for(caller, &callers) {
		put_key(file, (const struct entry *)caller->key);
		put_figures(file, caller->pointer, true);
	}
	fputc('0', file);
	vec_free(&callers);
}

void pstats_write(FILE *file, const struct report *report)
{
	struct table table = {0};

	vec_for(process, &report->processes)
		report_walk(process, add_node, &table);
	fputc('{', file);
	vec_for(entry, &table.entries)
		put_entry(file, *entry);
	/* pstats refuses an empty dict. */
	if (!table.entries.count)
		put_entry(file, &(struct entry){"~", 0, "<no call was seen>"});
	fputc('0', file);
	vec_for(entry, &table.entries)
		map_free_pointers(&(*entry)->callers);
	map_free_pointers(&table.by_key);
	map_free(&table.by_symbol);
	vec_free(&table.entries);
	vec_free(&table.path);
}
