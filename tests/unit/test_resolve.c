/* From made-up kernel events to a report. */
#include <stdio.h>

#include "output/formats.h"
#include "resolve/resolver.h"
#include "unit.h"

/* No process has this id, so nothing is read from /proc. */
#define TID 5000000

static struct resolver *resolver;
static struct profile *profile;
static struct sink_list sinks;

static void ignore(void *context, const struct process_change *change)
{
}

static struct event head(enum event_type type, uint64_t time, uint32_t depth)
{
	return (struct event){.type = type, .time = time, .tid = TID, .depth = depth};
}

/* The address of a code object is the letter that names it. */
static void begin(void)
{
	struct task_event thread = {head(EVENT_THREAD, 0, 0), .pid = TID, .process = 1};

	profile = profile_new();
	vec_push(&sinks, profile_sink(profile));
	resolver = resolver_new(&sinks, ignore, NULL);
	resolver_start(resolver, 0, &(struct trace_info){0});
	resolver_take(resolver, &thread.head, sizeof(thread));
	for (int name = 'a'; name <= 'e'; name++) {
		struct text_event *text = alloc_zeroed(1, sizeof(*text) + 1);
		struct code_event code = {head(EVENT_CODE, 0, 0), (uint64_t)name, 1};

		*text = (struct text_event){head(EVENT_TEXT, 0, 0), code.code, 1, TEXT_NAME, 1};
		text->data[0] = (uint8_t)name;
		resolver_take(resolver, &text->head, sizeof(*text) + 1);
		resolver_take(resolver, &code.head, sizeof(code));
		free(text);
	}
}

static void call(enum event_type type, uint64_t time, uint32_t depth, char code, uint32_t cost)
{
	struct call_event event = {head(type, time, depth), (uint64_t)code};

	event.head.cost = cost;
	resolver_take(resolver, &event.head, sizeof(event));
}

static void stack(uint64_t time, const char *innermost_first, uint8_t flags)
{
	struct stack_event event = {head(EVENT_STACK, time, 0)};

	event.head.flags = EVENT_FIRST | EVENT_LAST | flags;
	while (*innermost_first)
		event.codes[event.head.nested++] = (uint64_t)*innermost_first++;
	resolver_take(resolver, &event.head, sizeof(event));
}

static void describe(void *file, const struct report_node *node, bool is_leaving)
{
	if (node->symbol && is_leaving)
		fputc(')', file);
	else if (node->symbol)
		fprintf(file, "(%s %lu %lu", node->symbol->name, node->own.calls, node->total.time);
}

/* Each node is (NAME CALLS TOTAL CHILDREN...). */
static void expect(uint64_t end, const char *tree)
{
	struct report *report;
	size_t size;
	char *text;
	FILE *file = open_memstream(&text, &size);

	resolver_finish(resolver, end, 0);
	report = report_new(profile, 0, &(struct narrowing){0});
	report_walk(&report->processes.items[0], describe, file);
	fclose(file);
	assert_text(text, tree);
	file = fopen("/dev/null", "we");
	text_write(file, report);
	json_write(file, report);
	folded_write(file, report);
	fclose(file);
	report_free(report);
	resolver_free(resolver);
	profile_free(profile);
	vec_free(&sinks);
}

TEST(open_frames_are_clamped_to_the_trace)
{
	begin();
	stack(50, "ba", 0);
	call(EVENT_EXIT, 60, 1, 0, 0);
	call(EVENT_ENTER, 70, 1, 'c', 0);
	expect(100, "(a 0 100(b 0 60)(c 1 30))");
}

TEST(an_entry_ends_what_was_missed)
{
	begin();
	stack(0, "", 0);
	call(EVENT_ENTER, 0, 0, 'a', 0);
	call(EVENT_ENTER, 10, 1, 'b', 0);
	call(EVENT_ENTER, 20, 2, 'c', 0);
	call(EVENT_ENTER, 50, 1, 'd', 0);
	expect(60, "(a 1 60(b 1 40(c 1 30))(d 1 10))");
}

TEST(a_stack_switch_adds_no_calls_and_a_late_snapshot_is_ignored)
{
	begin();
	stack(0, "ba", 0);
	stack(10, "e", EVENT_SNAPSHOT);
	stack(70, "dca", 0);
	expect(100, "(a 0 100(b 0 70)(c 0 30(d 0 30)))");
}

TEST(the_probes_cost_comes_out_of_where_it_fell)
{
	begin();
	stack(0, "a", 0);
	call(EVENT_ENTER, 100, 1, 'b', 30);
	call(EVENT_EXIT, 120, 1, 0, 30);
	expect(200, "(a 0 150(b 1 0))");
}

GROUP("resolve", cmocka_unit_test(open_frames_are_clamped_to_the_trace),
      cmocka_unit_test(an_entry_ends_what_was_missed),
      cmocka_unit_test(a_stack_switch_adds_no_calls_and_a_late_snapshot_is_ignored),
      cmocka_unit_test(the_probes_cost_comes_out_of_where_it_fell))
