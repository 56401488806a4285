#include "profile/workloads.h"

#include "base/intern.h"

#define MAX_COMMANDS 50
#define SHORT_ID 12
#define LONG_ID 64
#define MAX_LABEL_BYTES 256

/* What one container has used. */
struct quota {
	uint64_t key;
	unsigned commands;
	unsigned functions;
	unsigned kernels;
};

static const char *or_empty(const char *text)
{
	return text ? text : intern("");
}

static const char *container_label(const struct container *container)
{
	if (container->name || !container->id)
		return or_empty(container->name);
	return strlen(container->id) == LONG_ID ? intern_printf("%.*s", SHORT_ID, container->id)
						: container->id;
}

struct workload *workload_of(struct metrics *metrics, const struct process_info *process)
{
	struct workload labels = {
		container_label(&process->container), or_empty(process->container.pod),
		or_empty(process->container.namespace), or_empty(process->script)};
	uint64_t key =
		hash_mix(hash_mix(hash_mix(0, hash_text(labels.container)), hash_text(labels.pod)),
			 hash_text(labels.namespace));
	struct workload *workload =
		map_get_pointer(&metrics->workloads, hash_mix(key, hash_text(labels.command)));

	if (workload)
		return workload;
	labels.quota = map_get_pointer(&metrics->quotas, key);
	if (!labels.quota) {
		labels.quota = alloc_zeroed(1, sizeof(*labels.quota));
		labels.quota->key = key;
		map_set_pointer(&metrics->quotas, key, labels.quota);
	}
	if (labels.quota->commands >= MAX_COMMANDS)
		labels.command = intern(OTHER);
	key = hash_mix(key, hash_text(labels.command));
	workload = map_get_pointer(&metrics->workloads, key);
	if (!workload) {
		workload = alloc_zeroed(1, sizeof(*workload));
		*workload = labels;
		workload->quota->commands++;
		map_set_pointer(&metrics->workloads, key, workload);
	}
	return workload;
}

/* It is cut between characters. Series that become equal by that are one. */
static const char *label_of(const char *text)
{
	int length = MAX_LABEL_BYTES;

	if (!text || strlen(text) <= MAX_LABEL_BYTES)
		return or_empty(text);
	while ((text[length] & 0xc0) == 0x80)
		length--;
	return intern_printf("%.*s...", length, text);
}

static unsigned *used_for(struct quota *quota, enum series_kind kind)
{
	return kind == SERIES_KERNEL ? &quota->kernels : &quota->functions;
}

static uint64_t key_of(const struct series *series)
{
	return hash_mix(hash_mix(hash_mix(0, series->kind), hash_text(series->name)),
			hash_text(series->file));
}

struct series *workload_series(struct metrics *metrics, struct workload *workload,
			       enum series_kind kind, const struct symbol *symbol)
{
	struct series labels = {kind, label_of(symbol->name),
				label_of(kind <= SERIES_CPU ? symbol->file : NULL)};
	struct series *series = map_get_pointer(&workload->series, key_of(&labels));

	/* CUDA's functions are few. */
	if (!series && kind != SERIES_CUDA &&
	    *used_for(workload->quota, kind) >= metrics->limits.series) {
		labels = (struct series){kind, intern(OTHER), intern("")};
		series = map_get_pointer(&workload->series, key_of(&labels));
	}
	if (series)
		return series;
	series = alloc_zeroed(1, sizeof(*series));
	*series = labels;
	*used_for(workload->quota, kind) += kind != SERIES_CUDA;
	map_set_pointer(&workload->series, key_of(series), series);
	return series;
}

static void workload_free(struct metrics *metrics, struct workload *workload)
{
	map_for(entry, &workload->series) {
		enum series_kind kind = ((const struct series *)entry->pointer)->kind;

		*used_for(workload->quota, kind) -= kind != SERIES_CUDA;
	}
	if (--workload->quota->commands == 0) {
		map_remove(&metrics->quotas, workload->quota->key);
		free(workload->quota);
	}
	map_free_pointers(&workload->series);
	free(workload);
}

void workloads_expire(struct metrics *metrics, uint64_t now)
{
	struct map kept = {0};

	map_for(entry, &metrics->workloads) {
		struct workload *workload = entry->pointer;

		if (workload->processes || now < workload->last_end + metrics->limits.expiry)
			map_set_pointer(&kept, entry->key, workload);
		else
			workload_free(metrics, workload);
	}
	map_free(&metrics->workloads);
	metrics->workloads = kept;
}

void workloads_free(struct metrics *metrics)
{
	map_for(entry, &metrics->workloads)
		workload_free(metrics, entry->pointer);
	map_free(&metrics->workloads);
	map_free(&metrics->quotas);
}
