/* --only, --skip and --depth. What is skipped or too deep counts as its caller's own time. */
#include <fnmatch.h>

#include "base/text.h"
#include "profile/findings.h"

struct fate {
	uint32_t place; /* in the new tree */
	uint32_t depth;
	bool is_wanted; /* it, or something above it, matches --only */
	bool is_needed; /* it is wanted, or leads to something that is */
	bool is_folded;
};

/* A glob may give the end of a name or a path, from a dot or a slash on. */
static bool matches_ending(const char *glob, const char *text, char separator)
{
	for (const char *part = text; part; part = strchr(part + 1, separator)) {
		if (fnmatch(glob, part + (part != text), 0) == 0)
			return true;
		if (!*part)
			break;
	}
	return false;
}

bool globs_match(const struct glob_list *globs, const struct symbol *symbol)
{
	vec_for(glob, globs) {
		if (matches_ending(*glob, symbol->name, '.') ||
		    (symbol->file && symbol->kind != KIND_GIL &&
		     matches_ending(*glob, symbol->file, '/')))
			return true;
	}
	return false;
}

static void choose(const struct report_process *process, const struct narrowing *narrowing,
		   struct fate *fates)
{
	for (size_t index = 0; index < process->nodes.count; index++) {
		const struct report_node *node = &process->nodes.items[index];

		fates[index].is_wanted =
			!narrowing->only.count ||
			(node->symbol && (fates[node->parent].is_wanted ||
					  globs_match(&narrowing->only, node->symbol)));
	}
	for (size_t index = process->nodes.count; index-- > 0;) {
		const struct report_node *node = &process->nodes.items[index];

		fates[index].is_needed |=
			fates[index].is_wanted &&
			(!narrowing->drops_idle || node->own.time || node->own.calls);
		if (node->symbol)
			fates[node->parent].is_needed |= fates[index].is_needed;
	}
}

/* A skipped function takes its own native calls with it, but not the functions that it calls. */
bool folds_by_place(const struct narrowing *narrowing, const struct symbol *symbol,
		    uint32_t caller_depth, bool caller_is_folded)
{
	return (narrowing->depth && caller_depth >= narrowing->depth) ||
	       (caller_is_folded && symbol->kind == KIND_NATIVE);
}

static void merge(struct report_node *into, const struct report_node *node, const struct fate *fate,
		  bool keeps_lines)
{
	struct tally own = node->own;

	if (!fate->is_wanted)
		own = (struct tally){
			.calls = own.calls, .resumes = own.resumes, .longest = own.longest};
	if (fate->is_folded) {
		tally_add_time(&into->own, &own);
		return;
	}
	tally_add(&into->own, &own);
	histogram_merge(&into->durations, &node->durations);
	map_for(entry, &node->lines) {
		if (!keeps_lines)
			break;
		map_add(&into->lines, entry->key, entry->value);
		map_add(&into->line_times, entry->key, map_get(&node->line_times, entry->key));
	}
}

void narrow(struct report_process *process, const struct narrowing *narrowing)
{
	struct fate *fates = alloc_zeroed(process->nodes.count, sizeof(*fates));
	struct report_nodes kept = {0};
	struct map children = {0};

	choose(process, narrowing, fates);
	for (size_t index = 0; index < process->nodes.count; index++) {
		const struct report_node *node = &process->nodes.items[index];
		struct fate *fate = &fates[index],
			    *parent = node->symbol ? &fates[node->parent] : NULL;

		if (!fate->is_needed)
			continue;
		if (!parent) {
			fate->place = (uint32_t)kept.count;
			vec_push(&kept, (struct report_node){.parent = NO_NODE,
							     .root = fate->place,
							     .thread = node->thread});
			continue;
		}
		fate->is_folded =
			globs_match(&narrowing->skip, node->symbol) ||
			folds_by_place(narrowing, node->symbol, parent->depth, parent->is_folded);
		fate->depth = parent->depth + !fate->is_folded;
		fate->place = fate->is_folded
				      ? parent->place
				      : (uint32_t)map_get(&children,
							  map_pair(parent->place, node->symbol_id));
		if (!fate->is_folded && !fate->place) {
			fate->place = (uint32_t)kept.count;
			map_set(&children, map_pair(parent->place, node->symbol_id), fate->place);
			vec_push(&kept, (struct report_node){.parent = parent->place,
							     .root = kept.items[parent->place].root,
							     .symbol_id = node->symbol_id,
							     .symbol = node->symbol});
		}
		merge(&kept.items[fate->place], node, fate, !parent->is_folded);
	}
	report_nodes_free(&process->nodes);
	process->nodes = kept;
	map_free(&children);
	free(fates);
}
