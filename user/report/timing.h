/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The distribution of a duration. A zeroed struct is an empty one. */
#ifndef NNSNOOP_REPORT_TIMING_H
#define NNSNOOP_REPORT_TIMING_H

#include "model/model.h"
#include "report/histogram.h"

struct wait_sums {
	u64 count; /* of the durations for which the scheduler was followed */
	u64 runnable_ns;
	u64 blocked_ns;
	u64 migrations;
	u64 major_faults;
};

struct timing {
	u64 count;
	u64 total_ns;
	u64 own_ns; /* of executions: see overlap.h */
	u64 min_ns;
	u64 max_ns;
	/* Squares are summed about the first value: about zero, rounding would swamp the spread. */
	double pivot_ns;
	double squares;
	struct histogram histogram;
	struct wait_sums waits;
};

int timing_add(struct timing *timing, u64 ns);
/* Says how the duration that was added last was spent. */
void timing_add_waits(struct timing *timing, const struct waits *waits);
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

/* A split of only some of the durations would not add up to the total. */
static inline bool timing_has_waits(const struct timing *timing)
{
	return timing->count && timing->waits.count == timing->count;
}

static inline u64 timing_on_cpu(const struct timing *timing)
{
	return timing->total_ns - timing->waits.runnable_ns - timing->waits.blocked_ns;
}

#endif
