// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "support/unit.h"

#include "store/raw_clock.h"
#include "support/sample.h"
#include "support/transcript.h"

static struct clock_sample now;
static struct inference seen;

static struct clock_sample read_now(void)
{
	return now;
}

static int keep_inference(struct sink *sink, const struct inference *inference)
{
	seen = *inference;
	return 0;
}

static struct sink keeper = { .inference = keep_inference };

static void times_follow_the_drift_and_waits_fit(void **state)
{
	const struct waits waits[] = { { 100, 200, 3, 4, "rival" }, { 300, 200 } };
	const struct execution execution = { 1200, 1700 };
	struct inference inference = {
		network_new(1),	    1100,	   2500, .executions = &execution,
		.nr_executions = 1, .waits = waits
	};
	struct raw_clock clock;

	now = (struct clock_sample){ 1000, 51000 };
	raw_clock_init(&clock, &keeper, read_now);
	inference.network->start_ns = 900;
	assert_ok(clock.sink.network(&clock.sink, inference.network));
	now = (struct clock_sample){ 2000, 51500 };
	assert_ok(clock.sink.flush(&clock.sink));
	now = (struct clock_sample){ 3000, 53500 };
	assert_ok(clock.sink.inference(&clock.sink, &inference));

	assert_int_equal(inference.network->start_ns, 900);
	assert_int_equal(seen.network->start_ns, 50900);
	assert_int_equal(seen.start_ns, 51050);
	assert_int_equal(seen.executions[0].start_ns, 51100);
	assert_int_equal(seen.executions[0].end_ns, 51350);
	assert_int_equal(seen.end_ns, 52500);
	assert_memory_equal(&seen.waits[0], &waits[0], sizeof(*waits));
	assert_int_equal(seen.waits[1].runnable_ns, 250);
	assert_int_equal(seen.waits[1].blocked_ns, 0);
	raw_clock_release(&clock);
	network_put(inference.network);
}

static void order_survives_jitter_and_thinning(void **state)
{
	struct inference inference = { network_new(1) };
	struct raw_clock clock;
	u64 seed = 1, last_end = 0;

	now = (struct clock_sample){ 1000, 5000 };
	raw_clock_init(&clock, &keeper, read_now);
	assert_ok(clock.sink.network(&clock.sink, inference.network));
	for (int i = 0; i < 10 * MAX_CLOCK_SAMPLES; i++) {
		inference.start_ns = inference.end_ns;
		inference.end_ns = now.monotonic_ns + sample_random(&seed, 100);
		now.monotonic_ns += 100;
		now.raw_ns += sample_random(&seed, 200);
		assert_ok(clock.sink.inference(&clock.sink, &inference));
		assert_in_range(seen.start_ns, last_end, seen.end_ns);
		assert_in_range(seen.end_ns, now.raw_ns - 400, now.raw_ns);
		last_end = seen.end_ns;
	}
	raw_clock_release(&clock);
	network_put(inference.network);
}

static void equal_clocks_change_nothing(void **state)
{
	struct transcript direct, converted;
	struct raw_clock clock;

	now = (struct clock_sample){ 0 };
	transcript_start(&direct);
	transcript_start(&converted);
	raw_clock_init(&clock, &converted.sink, read_now);
	sample_stream(&direct.sink, 1);
	sample_stream(&clock.sink, 1);
	raw_clock_release(&clock);
	assert_string_equal(transcript_finish(&direct), transcript_finish(&converted));
	free(direct.text);
	free(converted.text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(times_follow_the_drift_and_waits_fit),
		cmocka_unit_test(order_survives_jitter_and_thinning),
		cmocka_unit_test(equal_clocks_change_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
