// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/histogram.h"

#include <stdlib.h>
#include <string.h>

#include "util/error.h"

#define COUNT_BITS 16

u32 histogram_bucket(u64 value)
{
	u32 shift = 63 - HISTOGRAM_PAGE_BITS - __builtin_clzll(value | HISTOGRAM_PAGE);

	return shift * HISTOGRAM_PAGE + (u32)(value >> shift);
}

static u32 width_bits(u32 bucket)
{
	return max(bucket / HISTOGRAM_PAGE, 1) - 1;
}

u64 histogram_floor(u32 bucket)
{
	return (u64)(bucket - width_bits(bucket) * HISTOGRAM_PAGE) << width_bits(bucket);
}

u64 histogram_value(u32 bucket)
{
	return histogram_floor(bucket) + (1ULL << width_bits(bucket)) / 2;
}

static u64 page_bit(u32 bucket)
{
	return 1ULL << (bucket / HISTOGRAM_PAGE);
}

static size_t slot_of(const struct histogram *histogram, u32 bucket)
{
	size_t earlier_pages = __builtin_popcountll(histogram->pages & (page_bit(bucket) - 1));

	return earlier_pages * HISTOGRAM_PAGE + bucket % HISTOGRAM_PAGE;
}

static int insert_page(struct histogram *histogram, u32 bucket)
{
	size_t used = (size_t)__builtin_popcountll(histogram->pages) * HISTOGRAM_PAGE;
	size_t start = slot_of(histogram, bucket) - bucket % HISTOGRAM_PAGE;
	u16 *counts = reallocarray(histogram->counts, used + HISTOGRAM_PAGE, sizeof(*counts));

	if (!counts)
		return fail_no_memory();
	memmove(counts + start + HISTOGRAM_PAGE, counts + start, (used - start) * sizeof(*counts));
	memset(counts + start, 0, HISTOGRAM_PAGE * sizeof(*counts));
	histogram->counts = counts;
	histogram->pages |= page_bit(bucket);
	return 0;
}

static int carry(struct histogram *histogram, u32 bucket, u32 amount)
{
	if (!histogram->carries)
		histogram->carries = calloc((size_t)HISTOGRAM_BUCKETS, sizeof(u32));
	if (!histogram->carries)
		return fail_no_memory();
	histogram->carries[bucket] += amount;
	return 0;
}

static inline int add_to_bucket(struct histogram *histogram, u32 bucket, u64 count)
{
	int err = histogram->pages & page_bit(bucket) ? 0 : insert_page(histogram, bucket);
	u16 *low;

	if (err)
		return err;
	low = &histogram->counts[slot_of(histogram, bucket)];
	count += *low;
	*low = (u16)count;
	return count >> COUNT_BITS ? carry(histogram, bucket, (u32)(count >> COUNT_BITS)) : 0;
}

int histogram_add(struct histogram *histogram, u64 value)
{
	return add_to_bucket(histogram, histogram_bucket(value), 1);
}

u64 histogram_count(const struct histogram *histogram, u32 bucket)
{
	u64 high = histogram->carries ? histogram->carries[bucket] : 0;

	if (!(histogram->pages & page_bit(bucket)))
		return 0;
	return high << COUNT_BITS | histogram->counts[slot_of(histogram, bucket)];
}

u32 histogram_next(const struct histogram *histogram, u32 bucket)
{
	for (; bucket < HISTOGRAM_BUCKETS; bucket++) {
		if (!(histogram->pages & page_bit(bucket)))
			bucket |= HISTOGRAM_PAGE - 1;
		else if (histogram_count(histogram, bucket))
			break;
	}
	return bucket;
}

int histogram_merge(struct histogram *into, const struct histogram *from)
{
	histogram_for_each(from, bucket) {
		int err = add_to_bucket(into, bucket, histogram_count(from, bucket));

		if (err)
			return err;
	}
	return 0;
}

void histogram_clear(struct histogram *histogram)
{
	free(histogram->counts);
	free(histogram->carries);
	*histogram = (struct histogram){ 0 };
}
