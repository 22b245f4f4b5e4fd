/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A sink that adds up where the time went. Unfinished inferences are counted but not timed. */
#ifndef NNSNOOP_REPORT_STATS_H
#define NNSNOOP_REPORT_STATS_H

#include "model/model.h"
#include "report/ended_calls.h"
#include "report/overlap.h"
#include "report/slowest.h"
#include "model/spans.h"
#include "report/timing.h"
#include "util/hashmap.h"

/* A program may start a thread for each inference. Past this many, the rest share an entry. */
#define MAX_THREADS   4096
#define OTHER_THREADS UINT32_MAX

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

struct thread_stats {
	u32 tid;
	char *name;
	struct timing executions;
	struct ended_calls ended; /* only in a network of spans */
};

enum phase {
	PHASE_NONE, /* the batch size is unknown */
	PHASE_PROMPT,
	PHASE_GENERATION,
	NR_PHASES,
};

/* A network has one of these for each phase in which it ran, next to each other in the list. */
struct network_stats {
	struct network_stats *next; /* in order of appearance */
	struct network *network;
	char *process_name;
	enum phase phase;
	u64 tokens; /* of the timed inferences */
	struct timing latency;
	struct timing with_layers, without_layers; /* its two parts, only in a sampled network */
	u64 first_start_ns;			   /* of the timed inferences */
	u64 last_end_ns;
	bool ended;
	const char *source; /* this and its origin are set by stats_end_source() */
	u64 origin_ns;
	struct hashmap threads; /* struct thread_stats, by tid */
	struct slowest slowest;
	struct tally unfinished;
	u64 unfinished_executions; /* in finished inferences */
	u64 whole_ns;		   /* what shares are parts of */
	bool overlaps;		   /* some executions nest or run at once */
	bool shares_are_estimates; /* see ended_calls.h */
	struct timing layers[];	   /* indexed like the network's */
};

struct stats {
	struct sink sink;
	struct network_stats *first;
	struct network_stats *last;
	struct hashmap networks;      /* by id */
	struct hashmap process_names; /* by pid */
	struct hashmap thread_names;  /* by pid and tid */
	u32 nr_slowest; /* how many inferences each network keeps; set it before reading */
	struct overlap overlap;
	struct tally losses;
	u64 lost_records;
	u64 lost_inferences;
};

void stats_init(struct stats *stats);
void stats_clear(struct stats *stats);
/* Call after each source: the next has pids and a clock of its own. @name must last. */
int stats_end_source(struct stats *stats, const char *name, u64 origin_ns);

/* These are NULL if unknown. */
const char *stats_process_name(const struct stats *stats, const struct network_stats *network);
const char *stats_thread_name(const struct stats *stats, const struct network_stats *network,
			      const struct thread_stats *thread);

/* Inferences a second, from the start of the first to the end of the last. */
double stats_rate(const struct network_stats *network);

/* Tokens over the time inside inferences. */
double stats_token_rate(const struct network_stats *network);
/* NULL for PHASE_NONE. */
const char *phase_name(enum phase phase);

/* The entry for the same network's next phase, or NULL. */
static inline struct network_stats *stats_next_phase(const struct network_stats *entry)
{
	return entry->next && entry->next->network == entry->network ? entry->next : NULL;
}

/* The latency of the inferences that the layers' figures come from. */
static inline const struct timing *stats_covered(const struct network_stats *entry)
{
	return entry->network->sampling ? &entry->with_layers : &entry->latency;
}

/* A time as --from and --to count it. */
static inline u64 stats_offset(const struct network_stats *network, u64 time_ns)
{
	return time_ns - min(time_ns, network->origin_ns);
}

#endif
