// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A significance test would cry wolf: the samples of one run share a CPU frequency, a memory
 * layout and their neighbours, so with enough of them any two runs differ. The samples must move
 * apart instead: nine tenths of the slower run above three quarters of the faster one. The bounds
 * are lopsided because interference only ever adds time.
 */
#include "report/diff_noise.h"

#include <math.h>

void estimate_add(struct estimate *estimate, const struct timing *timing, double times)
{
	double median, low, high, error;

	if (!timing->count)
		return;
	median = (double)timing_percentile(timing, 50);
	low = (double)timing_percentile(timing, 10);
	high = (double)timing_percentile(timing, 75);
	/* Percentiles of a few samples are themselves uncertain. */
	error = (high - low) / sqrt((double)timing->count);
	estimate->samples = max(estimate->samples, timing->count);
	estimate->median += times * median;
	estimate->below += times * (median - low + error);
	estimate->above += times * (high - median + error);
}

void change_judge(struct change *change, double floor_ns)
{
	const struct estimate *a = &change->a, *b = &change->b;
	double shift = change_ns(change);
	double scatter = shift > 0 ? a->above + b->below : a->below + b->above;

	change->noise_ns = max(scatter, floor_ns);
	if (!a->samples != !b->samples)
		change->verdict = a->samples ? VERDICT_REMOVED : VERDICT_ADDED;
	else if (min(a->samples, b->samples) < MIN_SAMPLES)
		change->verdict = VERDICT_TOO_FEW;
	else if (fabs(shift) <= floor_ns)
		change->verdict = VERDICT_SAME;
	else if (fabs(shift) <= scatter)
		change->verdict = VERDICT_NOISY;
	else
		change->verdict = shift > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
}
