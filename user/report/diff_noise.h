/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Tells a change in a time from noise. */
#ifndef NNSNOOP_REPORT_DIFF_NOISE_H
#define NNSNOOP_REPORT_DIFF_NOISE_H

#include "report/stats.h"

#define MIN_SAMPLES 5

enum verdict {
	VERDICT_SAME,  /* the difference is too small to matter */
	VERDICT_NOISY, /* it would matter, but the samples scatter more widely */
	VERDICT_TOO_FEW,
	VERDICT_SLOWER,
	VERDICT_FASTER,
	VERDICT_ADDED,
	VERDICT_REMOVED,
};

/* A typical time and its scatter, in nanoseconds. */
struct estimate {
	u64 samples; /* 0 if it never ran */
	double median;
	double below; /* how far down from the median the samples plausibly reach */
	double above;
};

struct change {
	struct estimate a;
	struct estimate b;
	double noise_ns; /* the least difference that counts */
	enum verdict verdict;
};

/* Adds @timing, which occurs @times for each occurrence of what @estimate describes. */
void estimate_add(struct estimate *estimate, const struct timing *timing, double times);
/* Sets the noise and the verdict. A difference up to @floor_ns does not matter. */
void change_judge(struct change *change, double floor_ns);

static inline double change_ns(const struct change *change)
{
	return change->b.median - change->a.median;
}

static inline double change_ratio(const struct change *change)
{
	return change_ns(change) / max(change->a.median, 1);
}

#endif
