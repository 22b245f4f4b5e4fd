// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/caveats.h"
#include "report/chrome.h"
#include "report/diff_text.h"
#include "report/dot.h"
#include "report/folded.h"
#include "report/report.h"
#include "support/sample.h"
#include "support/unit.h"

static char text[1 << 14];
static struct stats stats;

static FILE *open_text(void)
{
	return fmemopen(text, sizeof(text), "w");
}

static const char *as_text(enum group_by by)
{
	const struct terminal terminal = { .out = open_text(), .width = 200 };

	assert_ok(print_text_report(&terminal, &stats, &(struct report_options){ by }));
	fclose(terminal.out);
	return text;
}

/* The statistics keep the only reference. */
static struct network *declare(struct stats *into, u64 id, const char *runtime)
{
	struct network *network = network_new(id);

	network->runtime = strdup(runtime);
	sample_layer(network, "up-0", SPAN_CALL);
	sample_layer(network, "up-11", SPAN_CALL);
	sample_layer(network, "q-11 (view)", SPAN_TAIL_CALL);
	assert_ok(sink_call(&into->sink, network, network));
	network_put(network);
	return network;
}

static void run_batch(struct stats *into, struct network *network, u32 batch, u64 ns)
{
	const struct execution steps[] = { { 0, 10, 0 }, { 10, 30, 1 }, { 30, 70, 2 } };

	assert_ok(sink_call(&into->sink, inference,
			    &(struct inference){ network, 0, ns, 0, NULL, steps, 3, batch }));
}

static void phases_stay_apart(void **state)
{
	struct network *network = declare(&stats, 1, "any");
	struct stats other;
	struct diff diff;

	run_batch(&stats, network, 64, NSEC_PER_SEC / 2);
	run_batch(&stats, network, 1, NSEC_PER_SEC / 10);
	run_batch(&stats, network, 36, NSEC_PER_SEC / 2);
	assert_contains(as_text(GROUP_BY_LAYER), "100 tokens, 100.00 tokens/s");
	assert_contains(strstr(text, "Network 1, generation:"), "1 token, 10.00 tokens/s");
	stats_init(&other);
	run_batch(&other, declare(&other, 1, "any"), 1, 100);
	assert_ok(diff_build(&diff, &stats, &other, DEFAULT_FLOOR));
	assert_null(diff.pairs[0].sides[SIDE_B]);
	assert_ptr_equal(diff.pairs[1].sides[SIDE_B], other.first);
	diff_clear(&diff);
	stats_clear(&other);
}

static void roles_and_blocks(void **state)
{
	run_batch(&stats, declare(&stats, 1, "any"), 0, 100);
	assert_contains(strstr(as_text(GROUP_BY_ROLE), "30.0%"), "2  up\n");
	assert_contains(text, "1  q (view)\n");
	assert_contains(strstr(as_text(GROUP_BY_BLOCK), "60.0%"), "2  11\n");
}

/* Recursion and an unwound call in thread 1, and thread 2 beside them. */
static const struct execution tangle[] = {
	{ 0, 100, 0, 1 },
	{ 10, 30, 0, 1 },
	{ 40, 50, 2, 1, true },
	{ 60, 80, 1, 2 },
};

static void overlapping_time_counts_once(void **state)
{
	struct inference inference = { declare(&stats, 1, "any"), 0, 110, 1, NULL, tangle, 4 };
	FILE *out = open_text();

	assert_ok(sink_call(&stats.sink, inference, &inference));
	print_folded(out, &stats);
	fclose(out);
	assert_string_equal(text, "process (0);network 1;Call;up-0 90\n"
				  "process (0);network 1;Call;up-11 10\n"
				  "process (0);network 1 10\n");
	assert_contains(as_text(GROUP_BY_LAYER), "1 unfinished execution,");
}

static void slices_nest(void **state)
{
	struct inference inference = { declare(&stats, 1, "any"), 0, 110, 1, NULL, tangle, 4 };
	struct chrome_trace trace;
	char phases[16] = "";

	chrome_trace_init(&trace, open_text());
	assert_ok(sink_call(&trace.sink, inference, &inference));
	fclose(trace.out);
	chrome_trace_clear(&trace);
	for (const char *at = text; (at = strstr(at, "\"ph\":\"")); at++)
		strncat(phases, at + strlen("\"ph\":\""), 1);
	assert_string_equal(phases, "BBBEBEEBEE");
}

static void functions_come_last(void **state)
{
	static const struct execution calls[] = { { 10, 35, 2, 1 }, { 0, 100, 0, 1 } };
	struct network *spans = declare(&stats, 1, SPAN_RUNTIME);
	const char *section;

	run_batch(&stats, declare(&stats, 2, "any"), 0, 100);
	for (const struct execution *call = calls; call < calls + ARRAY_SIZE(calls); call++)
		assert_ok(sink_call(&stats.sink, inference,
				    &(struct inference){ spans, call->start_ns, call->end_ns, 1,
							 NULL, call, 1 }));
	section = strstr(as_text(GROUP_BY_LAYER), "\nFunctions: pid 0\n  2 calls\n");
	assert_non_null(section);
	assert_null(strstr(section, "inference"));
	assert_contains(section, "75.0%");
	assert_contains(section, TAIL_CALL_NOTE);
}

static const char *as_dot(void)
{
	FILE *out = open_text();

	print_dot(out, &stats);
	fclose(out);
	return text;
}

static void dot_agrees_with_the_report(void **state)
{
	struct inference inference = { declare(&stats, 1, "any"), 0, 200, 1, NULL, tangle, 4, 8 };

	assert_ok(sink_call(&stats.sink, inference, &inference));
	run_batch(&stats, inference.network, 1, 100);
	assert_contains(as_text(GROUP_BY_LAYER), " 45.0%");
	assert_contains(as_dot(), " 45.0%");
	assert_contains(text, "Network 1, prompt");
	assert_contains(text, "Network 1, generation");
}

static void run_call(struct network *spans, u32 layer, u64 start_ns, u64 end_ns)
{
	const struct execution only = { start_ns, end_ns, layer, 1 };

	assert_ok(sink_call(&stats.sink, inference,
			    &(struct inference){ spans, start_ns, end_ns, 1, NULL, &only, 1 }));
}

/* Calls take 4 ns in every 10. The last @inside are within one more, whose own time results. */
static u64 enclose(u64 before, u64 inside)
{
	struct network *spans;
	const struct thread_stats *thread;

	stats_clear(&stats);
	spans = declare(&stats, 1, SPAN_RUNTIME);
	for (u64 i = 0; i < before + inside; i++)
		run_call(spans, 1, 10 * i + 1, 10 * i + 5);
	thread = hashmap_get(&stats.first->threads, 1);
	assert_true(thread->ended.capacity <= MAX_ENDED_CALLS);
	run_call(spans, 0, 10 * before, 10 * (before + inside));
	return stats.first->layers[0].own_ns;
}

static void many_calls_take_bounded_memory(void **state)
{
	const u64 many = 5ULL * MAX_ENDED_CALLS;
	const u64 exact[][2] = { { 0, many },
				 { MAX_ENDED_CALLS / 4, many },
				 { many, MAX_ENDED_CALLS / 2 } };

	for (size_t i = 0; i < ARRAY_SIZE(exact); i++) {
		assert_int_equal(enclose(exact[i][0], exact[i][1]), 6 * exact[i][1]);
		assert_null(strstr(as_text(GROUP_BY_LAYER), ESTIMATE_NOTE));
	}
	assert_in_range(enclose(many, many), 6 * many - 8, 6 * many + 8);
	assert_contains(as_text(GROUP_BY_LAYER), ESTIMATE_NOTE);
}

static void diff_says_what_it_leaves_out(void **state)
{
	struct network *network = declare(&stats, 1, "any");
	const struct diff_view view = { .terminal = { .out = open_text(), .width = 200 } };
	struct diff diff;

	network->missing = strdup("faster inferences");
	run_batch(&stats, network, 0, 100);
	run_call(declare(&stats, 2, SPAN_RUNTIME), 0, 0, 10);
	assert_ok(diff_build(&diff, &stats, &stats, DEFAULT_FLOOR));
	assert_ok(print_diff(&view, &diff));
	fclose(view.terminal.out);
	diff_clear(&diff);
	assert_contains(text, "Missing: faster inferences");
	assert_contains(text, "Left out of B: 1 call in its Functions section");
	assert_contains(as_dot(), "Functions, pid 0\\n1 call\"");
}

static int reset(void **state)
{
	stats_clear(&stats);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(phases_stay_apart, reset),
		cmocka_unit_test_teardown(roles_and_blocks, reset),
		cmocka_unit_test_teardown(overlapping_time_counts_once, reset),
		cmocka_unit_test_teardown(slices_nest, reset),
		cmocka_unit_test_teardown(functions_come_last, reset),
		cmocka_unit_test_teardown(dot_agrees_with_the_report, reset),
		cmocka_unit_test_teardown(many_calls_take_bounded_memory, reset),
		cmocka_unit_test_teardown(diff_says_what_it_leaves_out, reset),
	};

	stats_init(&stats);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
