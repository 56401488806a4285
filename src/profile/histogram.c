#include "profile/histogram.h"

#include <string.h>

#include "base/alloc.h"

void histogram_widen(struct histogram *histogram, unsigned bucket)
{
	unsigned first = histogram->size ? MIN(histogram->first, bucket) : bucket;
	unsigned end =
		MAX(histogram->size ? (unsigned)histogram->first + histogram->size : 0, bucket + 1);
	uint64_t *counts;

	if (end - first == histogram->size)
		return;
	counts = alloc_zeroed(end - first, sizeof(*counts));
	if (histogram->size)
		memcpy(counts + histogram->first - first, histogram->counts,
		       histogram->size * sizeof(*counts));
	free(histogram->counts);
	*histogram = (struct histogram){counts, (uint16_t)first, (uint16_t)(end - first)};
}

void histogram_merge(struct histogram *sum, const struct histogram *part)
{
	if (!part->size)
		return;
	histogram_widen(sum, part->first);
	histogram_widen(sum, part->first + part->size - 1U);
	for (unsigned i = 0; i < part->size; i++)
		sum->counts[part->first - sum->first + i] += part->counts[i];
}

static uint64_t middle_of(unsigned bucket)
{
	unsigned shift = bucket < 32 ? 0 : bucket / 16 - 1;

	return ((uint64_t)(bucket - shift * 16) << shift) + (UINT64_C(1) << shift) / 2;
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent)
{
	uint64_t total = 0, seen = 0;

	for (unsigned i = 0; i < histogram->size; i++)
		total += histogram->counts[i];
	for (unsigned i = 0; i < histogram->size; i++) {
		seen += histogram->counts[i];
		if (seen * 100 >= total * percent)
			return middle_of(histogram->first + i);
	}
	return 0;
}

void histogram_free(struct histogram *histogram)
{
	free(histogram->counts);
	*histogram = (struct histogram){0};
}
