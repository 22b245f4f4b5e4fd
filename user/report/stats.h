/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A sink that adds up where the time went. Unfinished inferences are counted but not timed. */
#ifndef NNSNOOP_REPORT_STATS_H
#define NNSNOOP_REPORT_STATS_H

#include "model/model.h"
#include "util/hashmap.h"

struct timing {
	u64 count;
	u64 total_ns;
	u64 min_ns;
	u64 max_ns;
};

struct reason_count {
	char *reason;
	u64 count;
};

/* How often each reason was given. Past a handful, further reasons are counted together. */
struct tally {
	u64 total;
	u32 nr_reasons;
	struct reason_count reasons[16];
};

struct network_stats {
	struct network_stats *next; /* in order of appearance */
	struct network *network;
	char *process_name;
	struct timing latency;
	struct tally unfinished;
	struct timing layers[]; /* indexed like the network's */
};

struct stats {
	struct sink sink;
	struct network_stats *first;
	struct network_stats *last;
	struct hashmap networks;      /* by id */
	struct hashmap process_names; /* by pid */
	struct tally losses;
	u64 lost_records;
	u64 lost_inferences;
};

void stats_init(struct stats *stats);
void stats_clear(struct stats *stats);
/* NULL if it is unknown. */
const char *stats_process_name(const struct stats *stats, const struct network_stats *network);

static inline double timing_mean(const struct timing *timing)
{
	return timing->count ? (double)timing->total_ns / (double)timing->count : 0;
}

#endif
