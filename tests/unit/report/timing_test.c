// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <limits.h>
#include <math.h>

#include "report/timing.h"
#include "support/sample.h"
#include "support/unit.h"

#define COUNT 500

static int ascending(const void *first, const void *second)
{
	const u64 *a = first, *b = second;

	return (*a > *b) - (*a < *b);
}

static void assert_describes(const struct timing *timing, const u64 sorted[COUNT])
{
	double squares = 0, stddev;
	u64 total = 0;

	for (size_t i = 0; i < COUNT; i++)
		total += sorted[i];
	for (size_t i = 0; i < COUNT; i++)
		squares += pow((double)sorted[i] - (double)total / COUNT, 2);
	stddev = sqrt(squares / (COUNT - 1));
	assert_int_equal(timing->count, COUNT);
	assert_int_equal(timing->total_ns, total);
	assert_int_equal(timing_percentile(timing, 0), sorted[0]);
	assert_int_equal(timing_percentile(timing, 100), sorted[COUNT - 1]);
	assert_true(fabs(timing_stddev(timing) - stddev) <= stddev * 1e-4);
	for (int percent = 1; percent < 100; percent++) {
		u64 exact = sorted[percent * COUNT / 100 - 1];

		assert_in_range(timing_percentile(timing, percent), exact - exact / 100,
				exact + exact / 100);
	}
}

static void matches_exact_figures_whole_or_merged(void **state)
{
	for (u64 round = 1; round <= 60; round++) {
		struct timing whole = { 0 }, parts[3] = { 0 }, merged = { 0 };
		u64 values[COUNT], seed = round, base = round % 2 ? 0 : 1ULL << round / 2;

		for (size_t i = 0; i < COUNT; i++) {
			values[i] = base + ((u64)sample_random(&seed, 1000)
					    << sample_random(&seed, round % 40 + 1));
			assert_ok(timing_add(&whole, values[i]));
			assert_ok(timing_add(&parts[i % 2], values[i]));
		}
		for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
			assert_ok(timing_merge(&merged, &parts[i]));
			timing_clear(&parts[i]);
		}
		qsort(values, COUNT, sizeof(*values), ascending);
		assert_describes(&whole, values);
		assert_describes(&merged, values);
		timing_clear(&whole);
		timing_clear(&merged);
	}
}

static void counts_outgrow_sixteen_bits(void **state)
{
	struct timing timing = { 0 }, twice = { 0 };

	for (int i = 0; i < 3 << 16; i++)
		assert_ok(timing_add(&timing, i % 3 ? 50 : 9000));
	assert_ok(timing_merge(&twice, &timing));
	assert_ok(timing_merge(&twice, &timing));
	assert_int_equal(histogram_count(&twice.histogram, histogram_bucket(50)), 4 << 16);
	assert_int_equal(timing_percentile(&twice, 66), 50);
	assert_in_range(timing_percentile(&twice, 67), 8910, 9000);
	timing_clear(&timing);
	timing_clear(&twice);
}

static void refuses_a_total_that_wraps(void **state)
{
	struct timing timing = { 0 };

	assert_ok(timing_add(&timing, ULLONG_MAX));
	assert_int_equal(histogram_next(&timing.histogram, 0), HISTOGRAM_BUCKETS - 1);
	assert_int_equal(timing_add(&timing, 1), -EOVERFLOW);
	timing_clear(&timing);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(matches_exact_figures_whole_or_merged),
		cmocka_unit_test(counts_outgrow_sixteen_bits),
		cmocka_unit_test(refuses_a_total_that_wraps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
