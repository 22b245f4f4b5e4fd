/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The distribution of a duration. A zeroed struct is an empty one. */
#ifndef NNSNOOP_REPORT_TIMING_H
#define NNSNOOP_REPORT_TIMING_H

#include "report/histogram.h"

struct timing {
	u64 count;
	u64 total_ns;
	u64 min_ns;
	u64 max_ns;
	/* Squares are summed about the first value: about zero, rounding would swamp the spread. */
	double pivot_ns;
	double squares;
	struct histogram histogram;
};

int timing_add(struct timing *timing, u64 ns);
int timing_merge(struct timing *into, const struct timing *from);
void timing_clear(struct timing *timing);

/* Of a sample: 0 for fewer than two values. */
double timing_stddev(const struct timing *timing);
/* The value of nearest rank, within 1%. @percent is 0 to 100. */
u64 timing_percentile(const struct timing *timing, double percent);

static inline double timing_mean(const struct timing *timing)
{
	return timing->count ? (double)timing->total_ns / (double)timing->count : 0;
}

#endif
