/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Counts of 64-bit values, in buckets at most 1/64 as wide as the values in them. Buckets come in
 * pages, one for each power of two, and only pages in use take memory: 128 bytes each.
 * A zeroed struct is an empty histogram.
 */
#ifndef NNSNOOP_REPORT_HISTOGRAM_H
#define NNSNOOP_REPORT_HISTOGRAM_H

#include "util/base.h"

#define HISTOGRAM_PAGE_BITS 6
#define HISTOGRAM_PAGE	    (1U << HISTOGRAM_PAGE_BITS)
#define HISTOGRAM_BUCKETS   ((65 - HISTOGRAM_PAGE_BITS) * HISTOGRAM_PAGE)

struct histogram {
	u64 pages;    /* a bit for each page in use */
	u16 *counts;  /* those pages, in order: the low bits of each count */
	u32 *carries; /* the high bits for every bucket, once any count needs them */
};

int histogram_add(struct histogram *histogram, u64 value);
int histogram_merge(struct histogram *into, const struct histogram *from);
void histogram_clear(struct histogram *histogram);

/* The first bucket from @bucket on that holds anything, or HISTOGRAM_BUCKETS. */
u32 histogram_next(const struct histogram *histogram, u32 bucket);
u64 histogram_count(const struct histogram *histogram, u32 bucket);
u32 histogram_bucket(u64 value);
/* The least value in a bucket. */
u64 histogram_floor(u32 bucket);
/* The middle of a bucket, which is within 1/128 of every value in it. */
u64 histogram_value(u32 bucket);

#define histogram_for_each(histogram, bucket)                                           \
	for (u32 bucket = histogram_next((histogram), 0); (bucket) < HISTOGRAM_BUCKETS; \
	     (bucket) = histogram_next((histogram), (bucket) + 1))

#endif
