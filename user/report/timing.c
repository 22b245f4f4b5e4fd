// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/timing.h"

#include <math.h>

#include "util/error.h"

static int add_total(struct timing *timing, u64 ns)
{
	if (__builtin_add_overflow(timing->total_ns, ns, &timing->total_ns))
		return fail(EOVERFLOW, "durations add up to over 584 years; the times are damaged");
	return 0;
}

int timing_add(struct timing *timing, u64 ns)
{
	double distance;

	if (!timing->count++) {
		timing->min_ns = ns;
		timing->pivot_ns = (double)ns;
	}
	timing->min_ns = min(timing->min_ns, ns);
	timing->max_ns = max(timing->max_ns, ns);
	distance = (double)ns - timing->pivot_ns;
	timing->squares += distance * distance;
	return add_total(timing, ns) ?: histogram_add(&timing->histogram, ns);
}

static void add_sums(struct wait_sums *into, const struct wait_sums *from)
{
	into->count += from->count;
	into->runnable_ns += from->runnable_ns;
	into->blocked_ns += from->blocked_ns;
	into->migrations += from->migrations;
	into->major_faults += from->major_faults;
}

void timing_add_waits(struct timing *timing, const struct waits *waits)
{
	add_sums(&timing->waits, &(struct wait_sums){ 1, waits->runnable_ns, waits->blocked_ns,
						      waits->migrations, waits->major_faults });
}

static double squares_about(const struct timing *timing, double centre)
{
	double shift = timing->pivot_ns - centre, offset = timing_mean(timing) - timing->pivot_ns;

	return timing->squares + (double)timing->count * shift * (shift + 2 * offset);
}

int timing_merge(struct timing *into, const struct timing *from)
{
	if (!from->count)
		return 0;
	if (!into->count) {
		into->min_ns = from->min_ns;
		into->pivot_ns = from->pivot_ns;
	}
	add_sums(&into->waits, &from->waits);
	into->count += from->count;
	into->own_ns += from->own_ns;
	into->min_ns = min(into->min_ns, from->min_ns);
	into->max_ns = max(into->max_ns, from->max_ns);
	into->squares += squares_about(from, into->pivot_ns);
	return add_total(into, from->total_ns) ?:
						 histogram_merge(&into->histogram, &from->histogram);
}

void timing_clear(struct timing *timing)
{
	histogram_clear(&timing->histogram);
	*timing = (struct timing){ 0 };
}

double timing_stddev(const struct timing *timing)
{
	if (timing->count < 2)
		return 0;
	return sqrt(fmax(squares_about(timing, timing_mean(timing)), 0) /
		    (double)(timing->count - 1));
}

u64 timing_percentile(const struct timing *timing, double percent)
{
	u64 rank = (u64)ceil(percent * (double)timing->count / 100), seen = 0;

	if (rank <= 1)
		return timing->min_ns;
	if (rank >= timing->count)
		return timing->max_ns;
	histogram_for_each(&timing->histogram, bucket) {
		seen += histogram_count(&timing->histogram, bucket);
		if (seen >= rank)
			return min(max(histogram_value(bucket), timing->min_ns), timing->max_ns);
	}
	return timing->max_ns;
}
