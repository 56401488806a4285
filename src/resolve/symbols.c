/* Gives each distinct function one id, whatever code objects and processes it appears in. */
#include "base/intern.h"
#include "base/text.h"
#include "python/lines.h"
#include "python/objects.h"
#include "resolve/internal.h"

#define MAX_NAME_BYTES (256 << 20)
#define MAX_CODES 4000000
#define UNKNOWN "<unknown>"

static bool same_symbol(const struct symbol *a, const struct symbol *b)
{
	return a->kind == b->kind && a->name == b->name && a->file == b->file &&
	       a->line == b->line && a->traits == b->traits &&
	       a->holder_thread == b->holder_thread && a->stream == b->stream &&
	       a->direction == b->direction && memcmp(a->grid, b->grid, sizeof(a->grid)) == 0 &&
	       memcmp(a->block, b->block, sizeof(a->block)) == 0;
}

static uint64_t hash_symbol(const struct symbol *symbol)
{
	uint64_t hash = hash_mix(hash_mix((uintptr_t)symbol->name, symbol->stream),
				 (uintptr_t)symbol->file);

	hash = hash_mix(hash_mix(hash, map_pair((uint32_t)symbol->line, symbol->traits)),
			(uintptr_t)symbol->holder_thread);
	for (int i = 0; i < 3; i++)
		hash = hash_mix(hash, map_pair(symbol->grid[i], symbol->block[i]));
	return hash;
}

static uint32_t find_or_add(struct resolver *resolver, const struct symbol *symbol, bool may_add)
{
	uint64_t key = hash_symbol(symbol);
	uint32_t id;

	while ((id = (uint32_t)map_get(&resolver->symbol_ids, key)) &&
	       !same_symbol(&resolver->symbols.items[id - 1], symbol))
		key++;
	if (id || !may_add)
		return id;
	vec_push(&resolver->symbols, *symbol);
	id = (uint32_t)resolver->symbols.count;
	map_set(&resolver->symbol_ids, key, id);
	sinks_take(resolver->sinks,
		   &(struct record){.type = RECORD_SYMBOL, .symbol = id, .symbol_info = symbol});
	return id;
}

static const char *too_many_names(struct resolver *resolver)
{
	resolver_warn(
		resolver,
		intern("there are too many different functions to name; the later ones share the name <other>"));
	return intern("<other>");
}

uint32_t symbol_id(struct resolver *resolver, const struct symbol *symbol)
{
	uint32_t id = find_or_add(resolver, symbol, resolver->symbols.count < MAX_SYMBOLS);

	if (id)
		return id;
	return find_or_add(resolver,
			   &(struct symbol){symbol->kind, too_many_names(resolver), intern("")},
			   true);
}

static struct code *find_code(struct live_process *process, uint64_t address)
{
	struct code *code = map_get_pointer(&process->codes, address);

	if (code)
		return code;
	/* Past the limit, all new addresses share one entry. */
	if (process->codes.count >= MAX_CODES && address)
		address = 0;
	code = map_get_pointer(&process->codes, address);
	if (!code) {
		code = alloc_zeroed(1, sizeof(*code));
		map_set_pointer(&process->codes, address, code);
	}
	return code;
}

static const char *decode_name(struct resolver *resolver, const struct text_event *event,
			       size_t size)
{
	char *text;
	const char *name;

	if (intern_total_bytes() > MAX_NAME_BYTES)
		return too_many_names(resolver);
	text = text_from_code_points(event->data, size, event->width);
	if (event->head.flags & EVENT_CUT)
		name = size ? intern_printf("%s...", text) : intern(UNKNOWN);
	else
		name = intern(text);
	free(text);
	return name;
}

static void forget_lines(struct code *code)
{
	free(code->line_table);
	code->line_table = NULL;
	code->line_table_size = 0;
	map_free(&code->lines);
}

void take_text(struct resolver *resolver, struct live_thread *thread,
	       const struct text_event *event, size_t size)
{
	struct code *code = find_code(thread->process, event->code);

	size = MIN(event->size, size - sizeof(*event));
	if (event->field == TEXT_KERNEL_NAME) {
		thread->kernel_name = size ? decode_name(resolver, event, size) : NULL;
	} else if (event->field == TEXT_NAME) {
		code->name = decode_name(resolver, event, size);
	} else if (event->field == TEXT_FILE) {
		code->file = decode_name(resolver, event, size);
	} else {
		forget_lines(code);
		code->line_table = memcpy(alloc_zeroed(size, 1), event->data, size);
		code->line_table_size = size;
	}
}

/* Before 3.11 a method's name does not say which loader it is of. */
static enum import_role import_role_of(const struct symbol *symbol)
{
	if (!text_starts_with(symbol->file, "<frozen importlib.") ||
	    !text_ends_with(symbol->name, "exec_module"))
		return IMPORT_NONE;
	return text_starts_with(symbol->name, "_LoaderBasics.") ||
			       text_starts_with(symbol->name, "Frozen")
		       ? IMPORT_SOURCE
		       : IMPORT_NATIVE;
}

static void define(struct resolver *resolver, struct code *code, int32_t line)
{
	struct symbol symbol = {
		.kind = KIND_PYTHON,
		.name = code->name ? code->name : intern(UNKNOWN),
		.file = code->file ? code->file : intern(UNKNOWN),
		.line = line,
	};

	code->symbol = symbol_id(resolver, &symbol);
	code->first_line = line;
	code->import_role = import_role_of(&symbol);
}

/* A sample cannot fault a page in, but we can. */
static void read_if_unknown(const struct live_process *process, uint64_t field, const char **text)
{
	struct heap heap = {process->info.pid, &process->interpreter->layout};
	const char *read = *text && strcmp(*text, UNKNOWN) == 0
				   ? object_string(&heap, heap_word(&heap, field))
				   : NULL;

	*text = read ? read : *text;
}

/* The line table stays: another thread may have sent it already, and a new code sends its own. */
void take_code(struct resolver *resolver, struct live_process *process,
	       const struct code_event *event)
{
	struct code *code = find_code(process, event->code);

	if (process->interpreter) {
		read_if_unknown(process,
				event->code + process->interpreter->layout.frames.code_name,
				&code->name);
		read_if_unknown(process,
				event->code + process->interpreter->layout.frames.code_file,
				&code->file);
	}
	define(resolver, code, event->line);
}

struct code *code_at(struct resolver *resolver, struct live_process *process, uint64_t address)
{
	struct code *code = find_code(process, address);

	if (!code->symbol)
		define(resolver, code, 0);
	return code;
}

int32_t code_line(const struct live_process *process, struct code *code, int32_t instruction)
{
	int32_t line = (int32_t)map_get(&code->lines, (uint64_t)instruction);

	if (!line && code->line_table && process->interpreter) {
		line = line_table_find(process->interpreter->layout.line_format, code->line_table,
				       code->line_table_size, code->first_line, instruction);
		if (code->lines.count <= code->line_table_size)
			map_set(&code->lines, (uint64_t)instruction, (uint64_t)line);
	}
	return line;
}

void codes_free(struct live_process *process)
{
	map_for(entry, &process->codes)
		forget_lines(entry->pointer);
	map_free_pointers(&process->codes);
}
