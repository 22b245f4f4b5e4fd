/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A sink that sums up each live network, an interval at a time. */
#ifndef NNSNOOP_TOP_TALLY_H
#define NNSNOOP_TOP_TALLY_H

#include "report/overlap.h"
#include "report/timing.h"
#include "top/metrics.h"

#define HISTORY_LENGTH 20

struct layer_time {
	u64 executions;
	u64 total_ns;
	u64 own_ns;
};

struct layer_tally {
	struct layer_time current;
	struct layer_time shown; /* of the last interval that had inferences with layers */
	struct operator_series *series;
};

struct network_tally {
	struct network *network;
	char comm[COMM_SIZE + 1];
	u32 fingerprint;
	bool has_ended;
	bool is_spent; /* its last interval has been closed */
	struct timing current;
	u64 covered, covered_ns; /* those of them that sampling left their layers */
	struct network_series *series;

	/* As of the last closed interval. */
	u64 total;
	u64 count;
	double rate;
	u64 p50_ns, p99_ns;
	u64 busy_ns;
	u64 layers_busy_ns;	     /* of the interval that the layers show */
	u64 layers_count;	     /* its inferences with layers */
	u64 layers_closed_ns;	     /* when it ended */
	u64 history[HISTORY_LENGTH]; /* medians, newest last; 0 when idle */
	struct layer_tally layers[];
};

struct tally {
	struct sink sink;
	struct metrics *metrics; /* may be NULL */
	struct hashmap networks; /* by id */
	struct hashmap names;	 /* by pid */
	struct overlap overlap;
	u64 opened_ns;
	u32 nr_ended, nr_dropped; /* networks, in the open interval */
	u32 nr_unlisted;	  /* dropped in the last closed one */
};

void tally_init(struct tally *tally, struct metrics *metrics);
void tally_close_interval(struct tally *tally, u64 now);
void tally_release(struct tally *tally);

#endif
