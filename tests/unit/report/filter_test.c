// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/filter.h"
#include "report/stats.h"
#include "support/unit.h"

/* Inference N begins N microseconds after the load, and takes N nanoseconds. */
static void send_source(struct filter *filter, struct stats *stats, u32 pid, const char *name,
			u64 origin)
{
	const struct loss loss = { origin + 2500, origin + 3500, 1 };
	struct network *network = network_new(1);

	network->pid = pid;
	network->start_ns = origin;
	assert_ok(sink_call(&filter->sink, task, &(struct task){ pid, pid, name }));
	assert_ok(sink_call(&filter->sink, network, network));
	for (u64 i = 1; i <= 9; i++)
		assert_ok(sink_call(
			&filter->sink, inference,
			&(struct inference){ network, origin + i * 1000, origin + i * 1001 }));
	assert_ok(sink_call(&filter->sink, loss, &loss));
	network_put(network);
	assert_ok(stats_end_source(stats, name, filter->origin_ns));
	filter_end_source(filter);
}

static void assert_selects(const struct selection *selection, u64 first, u64 last, u64 losses)
{
	struct filter filter;
	struct stats stats;

	stats_init(&stats);
	filter_init(&filter, selection, &stats.sink);
	send_source(&filter, &stats, 7, "one", 900000);
	send_source(&filter, &stats, 7, "two", 5);
	assert_int_equal(stats.last->network->id, 2);
	for (const struct network_stats *entry = stats.first; entry; entry = entry->next) {
		assert_string_equal(stats_process_name(&stats, entry), entry->next ? "one" : "two");
		assert_int_equal(entry->latency.min_ns, first);
		assert_int_equal(entry->latency.max_ns, last);
	}
	assert_int_equal(stats.losses.total, 2 * losses);
	stats_clear(&stats);
}

static void window_and_warm_up_apply_to_each_source(void **state)
{
	assert_selects(&(struct selection){ 0 }, 1, 9, 1);
	assert_selects(&(struct selection){ .skip = 4 }, 5, 9, 1);
	assert_selects(&(struct selection){ .from_ns = 3000, .to_ns = 6000 }, 3, 5, 1);
	assert_selects(&(struct selection){ .from_ns = 4000, .skip = 2 }, 4, 9, 0);
	assert_selects(&(struct selection){ .to_ns = 2001 }, 1, 2, 0);
}

static void other_pids_are_left_out(void **state)
{
	const struct selection selection = { .pids = { 3, 8 }, .nr_pids = 2 };
	struct filter filter;
	struct stats stats;

	stats_init(&stats);
	filter_init(&filter, &selection, &stats.sink);
	send_source(&filter, &stats, 7, "one", 1);
	send_source(&filter, &stats, 8, "two", 1);
	assert_int_equal(stats.first->network->pid, 8);
	assert_int_equal(stats.first->network->id, 2);
	assert_int_equal(filter.nr_rejected, 9);
	stats_clear(&stats);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(window_and_warm_up_apply_to_each_source),
		cmocka_unit_test(other_pids_are_left_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
