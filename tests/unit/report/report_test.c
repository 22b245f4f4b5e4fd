// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/report.h"
#include "support/sample.h"
#include "support/unit.h"

#define HOSTILE "=é\033[2J,\"\xff"

static char text[1 << 16];
static struct stats stats;

static FILE *open_text(void)
{
	return fmemopen(text, sizeof(text), "w");
}

static const char *as_text(int width, enum group_by by, u64 top)
{
	const struct terminal terminal = { .out = open_text(), .width = width };

	assert_ok(print_text_report(&terminal, &stats, &(struct report_options){ by, top }));
	fclose(terminal.out);
	return text;
}

static void print_as(int (*print)(FILE *, const struct stats *, const struct report_options *))
{
	FILE *out = open_text();

	assert_ok(print(out, &stats, &(struct report_options){ 0 }));
	fclose(out);
}

static void infer(struct network *network, u64 start, u64 ns, const char *unfinished)
{
	const struct execution executions[] = { { start, start + 20, 0, 7 },
						{ start + 20, start + ns, 1, 8 } };
	const struct inference inference = { network,	 start,	     start + ns, 7,
					     unfinished, executions, 2 };

	assert_ok(sink_call(&stats.sink, inference, &inference));
}

static void fill(const char *name)
{
	const struct loss loss = { .records = 20, .inferences = 3, .reason = "buffer full" };
	struct network *network = network_new(1);

	stats_init(&stats);
	stats.nr_slowest = 2;
	network->pid = 7;
	network->missing = strdup("shapes");
	sample_layer(network, name, "Abs");
	sample_layer(network, "conv", "Convolution2d");
	sample_layer(network, "never ran", "Output");
	assert_ok(sink_call(&stats.sink, task, &(struct task){ 7, 7, "app" }));
	assert_ok(sink_call(&stats.sink, task, &(struct task){ 7, 8, "worker" }));
	assert_ok(sink_call(&stats.sink, network, network));
	infer(network, 0, 50, NULL);
	infer(network, 1000, 900000, "a workload threw");
	infer(network, 2000, 100, NULL);
	infer(network, 999950, 50, NULL);
	assert_ok(sink_call(&stats.sink, loss, &loss));
	network_put(network);
}

static int clear(void **state)
{
	stats_clear(&stats);
	return 0;
}

static void text_leaves_out_the_unfinished(void **state)
{
	fill(HOSTILE);
	as_text(200, GROUP_BY_LAYER, 0);
	assert_contains(text,
			"Network 1: pid 7 (app), 3 layers\n  3 inferences, 3000/s\n"
			"  min 50 ns  mean 67 ns  p50 50 ns  p90 100 ns  p99 100 ns  max 100 ns\n"
			"  Missing: shapes\n  1 unfinished, left out of these figures:\n"
			"    1: a workload threw\n");
	assert_contains(text, "50 ns -   67 ns  2 ####");
	assert_contains(
		text,
		"  70.0%  ####################  140 ns  47 ns  30 ns  80 ns  80 ns      3  Conv");
	assert_contains(text, "  =é\\x1b[2J,\"\\xff\n");
	assert_contains(text, "  100 ns: inference 2, at 0.000002 s, tid 7\n"
			      "    +50 ns   over 30 ns    conv\n"
			      "  50 ns: inference 1, at 0.000000 s, tid 7\n\n"
			      "Lost while recording: 20 records and 3 inferences, in 1 gap:\n");
	assert_null(strstr(text, "never ran"));
	stats_clear(&stats);
	assert_string_equal(as_text(80, GROUP_BY_LAYER, 0), "No networks to report.\n");
}

static void groups_and_top(void **state)
{
	fill("abs");
	assert_contains(as_text(200, GROUP_BY_BACKEND, 0), "  6       2  CpuRef\n");
	assert_contains(as_text(200, GROUP_BY_THREAD, 0), "  3    8  worker\n");
	assert_contains(as_text(200, GROUP_BY_OPERATOR, 1),
			"Convolution2d\n  30.0% in 1 more operator\n");
}

static void every_line_fits(void **state)
{
	fill("モデル/畳み込み/a_name_that_goes_on/\033/and_on_and_on_and_on/畳み込み_17");
	assert_int_equal(text_columns("畳é\033"), 7);
	for (int width = 30; width < 200; width++) {
		char *rest;

		assert_contains(as_text(width, GROUP_BY_LAYER, 0), "_17\n");
		for (char *line = strtok_r(text, "\n", &rest); line;
		     line = strtok_r(NULL, "\n", &rest))
			assert_in_range(text_columns(line), 1, width);
	}
}

static void names_stay_text_in_csv_and_json(void **state)
{
	fill(HOSTILE);
	print_as(print_csv_report);
	assert_contains(text,
			"\n7,1,conv,Convolution2d,CpuRef,3,140,47,30,80,80,30,80,29,0.700000,");
	assert_contains(text, "\n7,1,\"'=é\\x1b[2J,\"\"\\xff\",Abs,CpuRef,3,60,20,20,20,20,");
	print_as(print_json_report);
	assert_contains(text, "{\"name\": \"=é\\u001b[2J,\\\"\\\\xff\", \"index\": 0,");
}

static void threads_past_the_limit_share_a_row(void **state)
{
	struct execution execution = { 0, 10 };
	const struct thread_stats *others;

	fill("abs");
	for (execution.tid = 1; execution.tid <= MAX_THREADS + 5; execution.tid++)
		assert_ok(sink_call(&stats.sink, inference,
				    &(struct inference){ stats.first->network, 0, 10, 7, NULL,
							 &execution, 1 }));
	others = hashmap_get(&stats.first->threads, OTHER_THREADS);
	assert_int_equal(others->executions.count, 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(text_leaves_out_the_unfinished, clear),
		cmocka_unit_test_teardown(groups_and_top, clear),
		cmocka_unit_test_teardown(every_line_fits, clear),
		cmocka_unit_test_teardown(names_stay_text_in_csv_and_json, clear),
		cmocka_unit_test_teardown(threads_past_the_limit_share_a_row, clear),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
