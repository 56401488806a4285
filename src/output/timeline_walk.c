/* Reads a track back from the spool, and narrows it as the tree is narrowed. */
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "output/timeline.h"

enum {
	MATCH_IS_KNOWN = 1,
	MATCHES_ONLY = 2,
	MATCHES_SKIP = 4
};

struct walked_span {
	struct span span;
	uint32_t shown_depth;
	bool is_wanted; /* it, or something above it, matches --only */
	bool is_folded;
};

struct walk {
	const struct timeline *timeline;
	span_visitor *visit;
	void *context;
	VEC(struct walked_span) stack;
	size_t visited; /* the rest of the stack shows only if it leads to something wanted */
	struct map matches;
};

static uint64_t matches_of(struct walk *walk, const struct span *span)
{
	const struct narrowing *narrowing = walk->timeline->narrowing;
	const struct symbol *symbol = span_symbol(walk->timeline, span);
	uint64_t matches = map_get(&walk->matches, span->symbol);

	if (!matches) {
		matches = MATCH_IS_KNOWN |
			  (globs_match(&narrowing->only, symbol) ? MATCHES_ONLY : 0) |
			  (globs_match(&narrowing->skip, symbol) ? MATCHES_SKIP : 0);
		map_set(&walk->matches, span->symbol, matches);
	}
	return matches;
}

static void leave_down_to(struct walk *walk, size_t depth)
{
	while (walk->stack.count > depth) {
		const struct walked_span *top = &walk->stack.items[--walk->stack.count];

		if (walk->visited > walk->stack.count && !top->is_folded)
			walk->visit(walk->context, &top->span, true);
		walk->visited = MIN(walk->visited, walk->stack.count);
	}
}

static void enter(struct walk *walk, const struct span *span)
{
	const struct narrowing *narrowing = walk->timeline->narrowing;
	struct walked_span parent = {.is_wanted = !narrowing->only.count}, own = {*span};
	uint64_t matches = matches_of(walk, span);

	leave_down_to(walk, span->depth);
	if (walk->stack.count)
		parent = vec_last(&walk->stack);
	if (span->end == NEVER)
		own.span.end = MAX(walk->timeline->end, span->start);
	own.is_wanted = parent.is_wanted || matches & MATCHES_ONLY;
	own.is_folded = matches & MATCHES_SKIP ||
			folds_by_place(narrowing, span_symbol(walk->timeline, span),
				       parent.shown_depth, parent.is_folded);
	own.shown_depth = parent.shown_depth + !own.is_folded;
	vec_push(&walk->stack, own);
	for (; own.is_wanted && walk->visited < walk->stack.count; walk->visited++) {
		if (!walk->stack.items[walk->visited].is_folded)
			walk->visit(walk->context, &walk->stack.items[walk->visited].span, false);
	}
}

void timeline_walk(struct timeline *timeline, const struct track *track, span_visitor *visit,
		   void *context)
{
	struct walk walk = {timeline, visit, context};
	struct {
		struct chunk_header header;
		struct span spans[CHUNK_SPANS];
	} chunk = {{track->first_chunk}};

	while (chunk.header.next && !timeline->error) {
		ssize_t size = pread(timeline->fd, &chunk, sizeof(chunk), (off_t)chunk.header.next);

		if (size <
		    (ssize_t)(sizeof(chunk.header) + chunk.header.count * sizeof(struct span)))
			timeline->error = size < 0 ? -errno : -EIO;
		for (uint64_t i = 0; i < chunk.header.count && !timeline->error; i++)
			enter(&walk, &chunk.spans[i]);
	}
	leave_down_to(&walk, 0);
	vec_free(&walk.stack);
	map_free(&walk.matches);
}
