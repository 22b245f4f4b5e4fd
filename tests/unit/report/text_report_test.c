// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/text_report.h"
#include "support/sample.h"
#include "support/unit.h"

static void assert_report(struct stats *stats, const char *expected)
{
	char text[2048] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");

	assert_ok(print_text_report(out, stats));
	fclose(out);
	stats_clear(stats);
	assert_string_equal(text, expected);
}

static void infer(struct stats *stats, struct network *network, u64 ns, const char *unfinished)
{
	const struct execution executions[] = { { 0, ns / 4, 0 }, { ns / 4, ns, 1 } };
	const struct inference inference = { network, 0, ns, 7, unfinished, executions, 2 };

	assert_ok(sink_call(&stats->sink, inference, &inference));
}

static void layers_by_time_without_the_unfinished(void **state)
{
	struct network *network = network_new(1);
	struct stats stats;

	stats_init(&stats);
	network->pid = 7;
	sample_layer(network, "é\033[2J", "Abs");
	sample_layer(network, "conv", "Convolution2d");
	sample_layer(network, "never ran", "Output");
	assert_ok(sink_call(&stats.sink, task, &(struct task){ 7, 7, "app" }));
	assert_ok(sink_call(&stats.sink, network, network));
	infer(&stats, network, 12000, NULL);
	infer(&stats, network, 900000, "a workload threw");
	infer(&stats, network, 4000, NULL);
	network_put(network);
	assert_report(
		&stats,
		"Network 1: pid 7 (app), 3 layers\n"
		"  2 inferences, latency min 4.00 us, mean 8.00 us, max 12.0 us\n"
		"  1 unfinished, left out of these figures:\n"
		"    1: a workload threw\n\n"
		"   SHARE     TOTAL      MEAN     COUNT  OPERATOR       BACKEND  LAYER\n"
		"   75.0%   12.0 us   6.00 us         2  Convolution2d  CpuRef   conv\n"
		"   25.0%   4.00 us   2.00 us         2  Abs            CpuRef   é\\x1b[2J\n");
}

static void losses_and_what_is_missing(void **state)
{
	const struct loss loss = { .records = 20, .inferences = 3, .reason = "buffer full" };
	struct network *network = network_new(1);
	struct stats stats;

	stats_init(&stats);
	network->missing = strdup("layers");
	assert_ok(sink_call(&stats.sink, network, network));
	assert_ok(sink_call(&stats.sink, loss, &loss));
	assert_ok(sink_call(&stats.sink, loss, &loss));
	network_put(network);
	assert_report(&stats, "Network 1: pid 0\n  Missing: layers\n  0 inferences\n\n"
			      "Lost while recording: 40 records and 6 inferences, in 2 gaps:\n"
			      "    2: buffer full\n"
			      "  A larger 'nnsnoop record --buffer SIZE' loses fewer records.\n");
	assert_report(&stats, "The capture holds no networks.\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(layers_by_time_without_the_unfinished),
		cmocka_unit_test(losses_and_what_is_missing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
