/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The slowest inferences of a network, and the layers that made them slow. */
#ifndef NNSNOOP_REPORT_SLOWEST_H
#define NNSNOOP_REPORT_SLOWEST_H

#include "model/model.h"
#include "report/timing.h"

#define MAX_SLOWEST  1000
#define MAX_CULPRITS 3

struct layer_time {
	u64 ns;
	u32 layer;
};

struct slow_inference {
	u64 number; /* among the network's timed inferences, from 1 */
	u64 start_ns;
	u64 latency_ns;
	u32 tid;
	bool is_sampled_out;
	bool has_waits;
	struct waits waits;
	struct layer_time most_runnable, most_blocked; /* the executions that waited longest */
	u32 nr_times;
	struct layer_time times[];
};

/* A zeroed struct is an empty list. */
struct slowest {
	struct slow_inference **inferences; /* slowest first */
	size_t capacity;
	u32 count;
};

struct culprit {
	u32 layer;
	u64 ns;
	u64 median_ns;
};

/* Keeps @inference if it is among the @limit slowest so far. */
int slowest_offer(struct slowest *slowest, u32 limit, const struct inference *inference,
		  u64 number);
void slowest_clear(struct slowest *slowest);

/* The executions that most exceeded their layer's median, worst first. Returns how many. */
u32 find_culprits(const struct slow_inference *inference, const struct timing *layers,
		  struct culprit culprits[MAX_CULPRITS]);

#endif
