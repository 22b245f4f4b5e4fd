// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "support/unit.h"

#include "store/flight_recorder.h"
#include "support/sample.h"
#include "support/transcript.h"

#define NO_SUCH_PID (1U << 23)

static char *replay(struct flight_recorder *recorder)
{
	struct transcript transcript;

	transcript_start(&transcript);
	assert_ok(flight_recorder_replay(recorder, &transcript.sink));
	flight_recorder_release(recorder);
	return transcript_finish(&transcript);
}

static void churn_leaves_nothing_behind(void **state)
{
	struct flight_recorder recorder;
	struct sink *sink = &recorder.sink;

	flight_recorder_init(&recorder, 8192);
	for (u32 pid = NO_SUCH_PID; pid < NO_SUCH_PID + 10000; pid++) {
		struct network *network = network_new(pid);

		network->pid = pid;
		sample_layer(network, "only", "Activation");
		assert_ok(sink->task(sink, &(struct task){ pid, pid, "main" }));
		assert_ok(sink->task(sink, &(struct task){ pid, 1, "worker" }));
		assert_ok(sink->network(sink, network));
		assert_ok(sink->task(sink, &(struct task){ pid, 1, "worker", true }));
		assert_ok(sink->network_end(sink, network, 1, 1));
		network_put(network);
		assert_ok(sink->flush(sink));
		assert_in_range(recorder.size, 1, 8192);
		assert_int_equal(recorder.now.processes.count + recorder.now.threads.count, 0);
		assert_in_range(recorder.before.processes.count + recorder.before.threads.count +
					recorder.before.networks.count,
				0, 3);
	}
	flight_recorder_release(&recorder);
}

static void an_evicted_loss_returns_if_it_overlaps(void **state)
{
	struct inference inference = { network_new(1), 15, 30 };
	struct flight_recorder recorder;
	struct sink *sink = &recorder.sink;
	char *text;

	flight_recorder_init(&recorder, 1024);
	assert_ok(sink->network(sink, inference.network));
	assert_ok(sink->loss(sink, &(struct loss){ 10, 20, 3, 2, "full" }));
	for (int i = 0; i < 100; i++)
		assert_ok(sink->inference(sink, &inference));
	network_put(inference.network);
	text = replay(&recorder);
	assert_contains(text, "(none)\nloss 10 20 0 0 from before this file: full\ninference 1");
	free(text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(churn_leaves_nothing_behind),
		cmocka_unit_test(an_evicted_loss_returns_if_it_overlaps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
