/* The rarer records. One function both writes and reads each, so that the two cannot disagree. */
#include <zlib.h>

#include "base/intern.h"
#include "capture/format.h"

#define NUMBER(codec, field, most)                                                                 \
	((field) = (__typeof__(field))code_number(codec, (uint64_t)(field)&mask_for(most), most))

uint32_t capture_checksum(const void *bytes, size_t size)
{
	return (uint32_t)crc32_z(0, bytes, size);
}

/* A negative 32-bit field is stored as its two's complement. */
static uint64_t mask_for(uint64_t most)
{
	return most <= UINT32_MAX ? UINT32_MAX : UINT64_MAX;
}

static uint64_t code_number(struct codec *codec, uint64_t number, uint64_t most)
{
	if (!codec->output)
		return get_number(codec, most);
	put_number(codec->output, number);
	return number;
}

static void put_text(struct bytes *bytes, const char *text)
{
	size_t length = text ? strnlen(text, MAX_STRING_BYTES) : 0;

	put_number(bytes, text ? length + 1 : 0);
	for (size_t i = 0; i < length; i++)
		vec_push(bytes, (uint8_t)text[i]);
}

static void code_text_or_null(struct codec *codec, const char **text)
{
	uint64_t size;

	if (codec->output) {
		put_text(codec->output, *text);
		return;
	}
	size = get_number(codec, MAX_STRING_BYTES + 1);
	*text = NULL;
	if (size > (size_t)(codec->end - codec->next) + 1 ||
	    intern_total_bytes() >= MAX_INTERNED_BYTES) {
		codec->is_invalid = true;
	} else if (size--) {
		*text = intern_owned(alloc_checked(strndup((const char *)codec->next, size)));
		codec->next += size;
	}
}

static void code_text(struct codec *codec, const char **text)
{
	code_text_or_null(codec, text);
	codec->is_invalid |= !*text;
}

static void code_symbol(struct codec *codec, struct symbol *symbol)
{
	NUMBER(codec, symbol->kind, KINDS - 1);
	code_text(codec, &symbol->name);
	code_text_or_null(codec, &symbol->file);
	NUMBER(codec, symbol->line, UINT32_MAX);
	NUMBER(codec, symbol->traits, UINT32_MAX);
	code_text_or_null(codec, &symbol->holder);
	code_text_or_null(codec, &symbol->holder_thread);
	NUMBER(codec, symbol->stream, UINT64_MAX);
	for (int i = 0; i < 3; i++)
		NUMBER(codec, symbol->grid[i], UINT32_MAX);
	for (int i = 0; i < 3; i++)
		NUMBER(codec, symbol->block[i], UINT32_MAX);
	NUMBER(codec, symbol->direction, DIRECTIONS - 1);
	codec->is_invalid |=
		symbol->kind == KIND_THREAD || (symbol->kind == KIND_PYTHON && !symbol->file);
}

static void code_process(struct codec *codec, struct process_info *process)
{
	const char *command = process->command;

	NUMBER(codec, process->pid, INT32_MAX);
	code_text(codec, &command);
	if (!command || strlen(command) >= sizeof(process->command))
		codec->is_invalid = true;
	else
		memmove(process->command, command, strlen(command) + 1);
	code_text(codec, &process->script);
	code_text_or_null(codec, &process->python);
	code_text_or_null(codec, &process->backend);
	code_text_or_null(codec, &process->container.id);
	code_text_or_null(codec, &process->container.name);
	code_text_or_null(codec, &process->container.pod);
	code_text_or_null(codec, &process->container.namespace);
	NUMBER(codec, process->is_sampled, 1);
	NUMBER(codec, process->is_over_budget, 1);
}

static void code_thread(struct codec *codec, struct thread_info *thread)
{
	NUMBER(codec, thread->process, UINT32_MAX);
	NUMBER(codec, thread->tid, INT32_MAX);
	code_text(codec, &thread->name);
}

static void code_gap(struct codec *codec, struct gap *gap)
{
	code_text_or_null(codec, &gap->library);
	NUMBER(codec, gap->start, MAX_CAPTURE_TIME);
	NUMBER(codec, gap->duration, MAX_CAPTURE_TIME);
}

static void code_trace(struct codec *codec, struct trace_info *trace)
{
	NUMBER(codec, trace->uncertainty_percent, UINT32_MAX);
	NUMBER(codec, trace->rate, UINT32_MAX);
	NUMBER(codec, trace->is_sampled, 1);
	NUMBER(codec, trace->is_endless, 1);
	code_text_or_null(codec, &trace->step_function);
}

/* Points the record at `room`, which gets a copy of what it pointed to, if anything. */
#define MOVE(pointer, room)                                                                        \
	((room) = (pointer) ? *(pointer) : (__typeof__(room)){0}, (pointer) = &(room), &(room))

void code_definition(struct codec *codec, struct record *record, union definition *room)
{
	switch (record->type) {
	case RECORD_SYMBOL:
		code_symbol(codec, MOVE(record->symbol_info, room->symbol));
		break;
	case RECORD_PROCESS:
		code_process(codec, MOVE(record->process_info, room->process));
		break;
	case RECORD_THREAD:
		code_thread(codec, MOVE(record->thread_info, room->thread));
		break;
	case RECORD_GAP:
		code_gap(codec, MOVE(record->gap, room->gap));
		break;
	case RECORD_WARNING:
		code_text(codec, &record->text);
		break;
	case RECORD_START:
		code_trace(codec, MOVE(record->trace_info, room->trace));
		break;
	case RECORD_END:
		NUMBER(codec, record->amount, UINT64_MAX);
		break;
	default:
		break;
	}
}
