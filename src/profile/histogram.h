/* Durations in logarithmic buckets, 16 to each doubling. A zeroed one is empty. */
#pragma once

#include <stdint.h>

struct histogram {
	uint64_t *counts; /* only of the range of buckets that is in use */
	uint16_t first;
	uint16_t size;
};

void histogram_widen(struct histogram *histogram, unsigned bucket);

static inline unsigned histogram_bucket(uint64_t value)
{
	unsigned shift = value < 32 ? 0 : 59 - (unsigned)__builtin_clzll(value);

	return shift * 16 + (unsigned)(value >> shift);
}

static inline void histogram_add(struct histogram *histogram, uint64_t value)
{
	unsigned bucket = histogram_bucket(value);

	if (bucket - histogram->first >= histogram->size)
		histogram_widen(histogram, bucket);
	histogram->counts[bucket - histogram->first]++;
}

void histogram_merge(struct histogram *sum, const struct histogram *part);
/* Within about 3%. 0 if it is empty. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent);
void histogram_free(struct histogram *histogram);
