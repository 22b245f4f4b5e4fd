// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * NTP steers one clock and not the other, so a time is interpolated between the samples on either
 * side of it. Unlike an offset that is updated in steps, that keeps times in order.
 */
#include "store/raw_clock.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "util/array.h"
#include "util/error.h"
#include "util/units.h"

#define NR_READINGS 3

static struct raw_clock *clock_of(struct sink *sink)
{
	return container_of(sink, struct raw_clock, sink);
}

/* The quickest of a few readings is one that was not preempted. */
struct clock_sample read_clocks(void)
{
	struct clock_sample best = { 0 };
	u64 best_width = UINT64_MAX;

	for (int i = 0; i < NR_READINGS; i++) {
		u64 before = monotonic_ns(), width;
		struct timespec raw;

		clock_gettime(CLOCK_MONOTONIC_RAW, &raw);
		width = monotonic_ns() - before;
		if (width >= best_width)
			continue;
		best_width = width;
		best.monotonic_ns = before + width / 2;
		best.raw_ns = raw.tv_sec * NSEC_PER_SEC + raw.tv_nsec;
	}
	return best;
}

/* Few records reach far back, so the older half loses every second sample. */
static void thin_samples(struct raw_clock *clock)
{
	size_t kept = 0;

	for (size_t i = 0; i < clock->nr_samples; i++) {
		if (i % 2 == 0 || i >= clock->nr_samples / 2)
			clock->samples[kept++] = clock->samples[i];
	}
	clock->nr_samples = kept;
}

static void sample_past(struct raw_clock *clock, u64 time_ns)
{
	struct clock_sample last = clock->samples[clock->nr_samples - 1], now;

	if (time_ns <= last.monotonic_ns)
		return;
	now = clock->read();
	if (now.monotonic_ns <= last.monotonic_ns || now.raw_ns < last.raw_ns)
		return;
	if (clock->nr_samples == MAX_CLOCK_SAMPLES)
		thin_samples(clock);
	clock->samples[clock->nr_samples++] = now;
}

static u64 convert(const struct raw_clock *clock, u64 time_ns)
{
	const struct clock_sample *before = &clock->samples[clock->nr_samples - 1], *after;
	double share;

	if (time_ns >= before->monotonic_ns)
		return before->raw_ns + (time_ns - before->monotonic_ns);
	while (before > clock->samples && before->monotonic_ns > time_ns)
		before--;
	if (time_ns < before->monotonic_ns)
		return before->raw_ns - min(before->raw_ns, before->monotonic_ns - time_ns);
	after = before + 1;
	share = (double)(time_ns - before->monotonic_ns) /
		(double)(after->monotonic_ns - before->monotonic_ns);
	return before->raw_ns + (u64)(share * (double)(after->raw_ns - before->raw_ns));
}

static bool copy_text(char **copy, const char *text)
{
	*copy = text ? strdup(text) : NULL;
	return *copy || !text;
}

static bool copy_layer(struct layer *copy, const struct layer *layer)
{
	if (!copy)
		return false;
	copy->is_binding = layer->is_binding;
	copy->producers = calloc(layer->nr_producers + 1, sizeof(*copy->producers));
	if (!copy->producers)
		return false;
	for (; copy->nr_producers < layer->nr_producers; copy->nr_producers++)
		copy->producers[copy->nr_producers] = layer->producers[copy->nr_producers];
	return copy_text(&copy->name, layer->name) && copy_text(&copy->op, layer->op) &&
	       copy_text(&copy->backend, layer->backend) &&
	       copy_text(&copy->inputs, layer->inputs) && copy_text(&copy->outputs, layer->outputs);
}

static bool copy_network(struct network *copy, const struct network *network)
{
	copy->pid = network->pid;
	copy->tid = network->tid;
	copy->loaded_earlier = network->loaded_earlier;
	for (u32 i = 0; i < network->nr_layers; i++) {
		if (!copy_layer(network_add_layer(copy), &network->layers[i]))
			return false;
	}
	return copy_text(&copy->runtime, network->runtime) &&
	       copy_text(&copy->missing, network->missing) &&
	       copy_text(&copy->sampling, network->sampling);
}

static int convert_network(struct sink *sink, struct network *network)
{
	struct raw_clock *clock = clock_of(sink);
	struct network *copy = network_new(network->id);

	if (!copy)
		return fail_no_memory();
	if (!copy_network(copy, network) || hashmap_put(&clock->networks, copy->id, copy)) {
		network_put(copy);
		return fail_no_memory();
	}
	sample_past(clock, network->start_ns);
	copy->start_ns = convert(clock, network->start_ns);
	return sink_call(clock->next, network, copy);
}

static int fail_unknown(const struct network *network)
{
	return fail(EINVAL, "network %llu reached the clock before it was declared", network->id);
}

static int convert_end(struct sink *sink, struct network *network, u64 time_ns, u32 tid)
{
	struct raw_clock *clock = clock_of(sink);
	struct network *copy = hashmap_remove(&clock->networks, network->id);
	int err;

	if (!copy)
		return fail_unknown(network);
	sample_past(clock, time_ns);
	time_ns = max(convert(clock, time_ns), copy->start_ns);
	err = sink_call(clock->next, network_end, copy, time_ns, tid);
	network_put(copy);
	return err;
}

static struct waits fit_waits(struct waits waits, u64 duration_ns)
{
	waits.runnable_ns = min(waits.runnable_ns, duration_ns);
	waits.blocked_ns = min(waits.blocked_ns, duration_ns - waits.runnable_ns);
	return waits;
}

static int convert_waits(struct raw_clock *clock, struct inference *inference)
{
	if (!inference->waits)
		return 0;
	if (array_reserve(clock->waits, clock->wait_capacity, inference->nr_executions + 1UL))
		return fail_no_memory();
	clock->waits[0] = fit_waits(inference->waits[0], inference->end_ns - inference->start_ns);
	for (u32 i = 0; i < inference->nr_executions; i++) {
		const struct execution *execution = &inference->executions[i];

		clock->waits[i + 1] =
			fit_waits(inference->waits[i + 1], execution->end_ns - execution->start_ns);
	}
	inference->waits = clock->waits;
	return 0;
}

static int convert_inference(struct sink *sink, const struct inference *inference)
{
	struct raw_clock *clock = clock_of(sink);
	struct inference copy = *inference;

	copy.network = hashmap_get(&clock->networks, inference->network->id);
	if (!copy.network)
		return fail_unknown(inference->network);
	if (array_reserve(clock->executions, clock->execution_capacity, copy.nr_executions))
		return fail_no_memory();
	sample_past(clock, copy.end_ns);
	copy.start_ns = convert(clock, copy.start_ns);
	copy.end_ns = convert(clock, copy.end_ns);
	for (u32 i = 0; i < copy.nr_executions; i++) {
		struct execution *execution = &clock->executions[i];

		*execution = inference->executions[i];
		execution->start_ns = convert(clock, execution->start_ns);
		execution->end_ns = convert(clock, execution->end_ns);
	}
	copy.executions = clock->executions;
	return convert_waits(clock, &copy) ?: sink_call(clock->next, inference, &copy);
}

static int convert_loss(struct sink *sink, const struct loss *loss)
{
	struct raw_clock *clock = clock_of(sink);
	struct loss copy = *loss;

	sample_past(clock, loss->end_ns);
	copy.start_ns = convert(clock, loss->start_ns);
	copy.end_ns = convert(clock, loss->end_ns);
	return sink_call(clock->next, loss, &copy);
}

static int forward_task(struct sink *sink, const struct task *task)
{
	return sink_call(clock_of(sink)->next, task, task);
}

/* Sampling while nothing ends follows the drift through a long inference. */
static int sample_and_flush(struct sink *sink)
{
	sample_past(clock_of(sink), UINT64_MAX);
	return sink_call(clock_of(sink)->next, flush);
}

void raw_clock_init(struct raw_clock *clock, struct sink *next, struct clock_sample (*read)(void))
{
	*clock = (struct raw_clock){
		.sink = { convert_network, convert_end, convert_inference, forward_task,
			  convert_loss, sample_and_flush },
		.next = next,
		.read = read,
		.samples = { read() },
		.nr_samples = 1,
	};
}

static void put_copy(void *network)
{
	network_put(network);
}

void raw_clock_release(struct raw_clock *clock)
{
	hashmap_clear(&clock->networks, put_copy);
	free(clock->executions);
	free(clock->waits);
}
