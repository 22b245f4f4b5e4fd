// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/slowest.h"

#include <stdlib.h>

#include "util/array.h"
#include "util/error.h"

static void note_waits(struct slow_inference *copy, u32 layer, const struct waits *waits)
{
	if (waits->runnable_ns > copy->most_runnable.ns)
		copy->most_runnable = (struct layer_time){ waits->runnable_ns, layer };
	if (waits->blocked_ns > copy->most_blocked.ns)
		copy->most_blocked = (struct layer_time){ waits->blocked_ns, layer };
}

static struct slow_inference *copy_inference(const struct inference *inference, u64 number)
{
	struct slow_inference *copy =
		malloc(sizeof(*copy) + inference->nr_executions * sizeof(*copy->times));

	if (!copy)
		return NULL;
	*copy = (struct slow_inference){
		.number = number,
		.start_ns = inference->start_ns,
		.latency_ns = inference->end_ns - inference->start_ns,
		.tid = inference->tid,
		.is_sampled_out = is_sampled_out(inference),
		.has_waits = inference->waits,
	};
	if (inference->waits)
		copy->waits = *inference->waits;
	for (u32 i = 0; i < inference->nr_executions; i++) {
		const struct execution *execution = &inference->executions[i];

		if (execution->unfinished)
			continue;
		copy->times[copy->nr_times].layer = execution->layer;
		copy->times[copy->nr_times++].ns = execution->end_ns - execution->start_ns;
		if (inference->waits)
			note_waits(copy, execution->layer, execution_waits(inference, i));
	}
	return copy;
}

int slowest_offer(struct slowest *slowest, u32 limit, const struct inference *inference, u64 number)
{
	u64 latency_ns = inference->end_ns - inference->start_ns;
	struct slow_inference *copy;
	u32 place;
	int err;

	if (slowest->count == limit &&
	    (!limit || latency_ns <= slowest->inferences[limit - 1]->latency_ns))
		return 0;
	err = array_reserve(slowest->inferences, slowest->capacity, slowest->count + 1UL);
	if (err)
		return err;
	copy = copy_inference(inference, number);
	if (!copy)
		return fail_no_memory();
	if (slowest->count == limit)
		free(slowest->inferences[--slowest->count]);
	place = slowest->count++;
	for (; place && slowest->inferences[place - 1]->latency_ns < latency_ns; place--)
		slowest->inferences[place] = slowest->inferences[place - 1];
	slowest->inferences[place] = copy;
	return 0;
}

void slowest_clear(struct slowest *slowest)
{
	for (u32 i = 0; i < slowest->count; i++)
		free(slowest->inferences[i]);
	free(slowest->inferences);
	*slowest = (struct slowest){ 0 };
}

static u64 excess(const struct culprit *culprit)
{
	return culprit->ns - culprit->median_ns;
}

u32 find_culprits(const struct slow_inference *inference, const struct timing *layers,
		  struct culprit culprits[MAX_CULPRITS])
{
	u32 count = 0;

	for (u32 i = 0; i < inference->nr_times; i++) {
		const struct layer_time *time = &inference->times[i];
		struct culprit next = { time->layer, time->ns,
					timing_percentile(&layers[time->layer], 50) };
		u32 place;

		/* The median is only known to 1%, so a smaller excess may be none. */
		if (next.ns <= next.median_ns + next.median_ns / 100)
			continue;
		if (count == MAX_CULPRITS && excess(&next) <= excess(&culprits[count - 1]))
			continue;
		count = min(count + 1, MAX_CULPRITS);
		for (place = count - 1; place && excess(&culprits[place - 1]) < excess(&next);
		     place--)
			culprits[place] = culprits[place - 1];
		culprits[place] = next;
	}
	return count;
}
