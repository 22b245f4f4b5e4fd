// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "support/sample.h"

#include "support/unit.h"

#define MAX_LAYERS 6

u32 sample_random(u64 *seed, u32 bound)
{
	*seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*seed >> 33) % bound;
}

struct layer *sample_layer(struct network *network, const char *name, const char *op)
{
	struct layer *layer = network_add_layer(network);

	layer->name = strdup(name);
	layer->op = strdup(op);
	layer->backend = strdup("CpuRef");
	if (network->nr_layers > 1) {
		layer->producers = calloc(2, sizeof(*layer->producers));
		layer->producers[layer->nr_producers++] = network->nr_layers - 2;
	}
	return layer;
}

static struct network *random_network(u64 id, u64 *seed)
{
	static const char *const names[] = { "conv", "type", "畳み込み", "\\x41\\", "\033[m\xff" };
	struct network *network = network_new(id);
	u32 nr_layers = sample_random(seed, MAX_LAYERS + 1);

	network->pid = sample_random(seed, 1 << 22);
	network->tid = network->pid + 1;
	network->start_ns = sample_random(seed, 1000);
	network->loaded_earlier = sample_random(seed, 2);
	network->runtime = strdup("Arm NN 22.0.0");
	network->missing = nr_layers ? NULL : strdup("layers: unknown layout");
	for (u32 i = 0; i < nr_layers; i++) {
		const char *name = names[sample_random(seed, ARRAY_SIZE(names))];
		struct layer *layer = sample_layer(network, name, i ? "Addition" : "Input");

		layer->is_binding = !i;
		layer->outputs = strdup("Float32[1,8]");
		layer->inputs = strdup(i ? "Float32[1,8] Float32[8]" : "");
		if (i)
			layer->producers[layer->nr_producers++] = sample_random(seed, i);
	}
	return network;
}

static void random_inference(struct sink *sink, struct network *network, u64 *seed, u64 *now)
{
	struct execution executions[MAX_LAYERS];
	struct inference inference = {
		.network = network,
		.start_ns = *now,
		.tid = sample_random(seed, 1 << 22),
		.unfinished = sample_random(seed, 4) ? NULL : "a workload threw",
		.executions = executions,
		.nr_executions = network->nr_layers,
		.batch = *now % 3,
	};

	for (u32 i = 0; i < network->nr_layers; i++) {
		executions[i] = (struct execution){
			.start_ns = *now,
			.end_ns = *now + sample_random(seed, 5000),
			.layer = i,
			.tid = inference.tid,
			.unfinished = inference.unfinished && i + 1 == network->nr_layers,
		};
		*now = executions[i].end_ns;
	}
	inference.end_ns = ++*now;
	assert_ok(sink_call(sink, inference, &inference));
}

void sample_stream(struct sink *sink, u64 seed)
{
	u64 now = 1ULL << 40;

	for (u64 id = 1; id <= 3; id++) {
		struct network *network = random_network(id, &seed);
		struct task task = { network->pid, network->tid, "wörker" };
		struct loss loss = { now, now + 5, sample_random(&seed, 99), id, "buffer full" };

		assert_ok(sink_call(sink, task, &task));
		assert_ok(sink_call(sink, network, network));
		for (u32 left = 1 + sample_random(&seed, 3); left; left--)
			random_inference(sink, network, &seed, &now);
		assert_ok(sink_call(sink, loss, &loss));
		if (sample_random(&seed, 2))
			assert_ok(sink_call(sink, network_end, network, now, 7));
		network_put(network);
	}
	assert_ok(sink_call(sink, flush));
}
