/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Counters for Prometheus. A label set is never dropped, so no counter ever starts again. */
#ifndef NNSNOOP_TOP_METRICS_H
#define NNSNOOP_TOP_METRICS_H

#include "capture/decoder.h"

#define MAX_NETWORK_SERIES  128
#define MAX_OPERATOR_SERIES 2048

struct network_series;

/* A zeroed struct is an empty one. */
struct metrics {
	struct network_series *networks[MAX_NETWORK_SERIES + 1]; /* the last is for all the rest */
	u32 nr_networks;
	u32 nr_operators;
};

struct operator_series {
	struct operator_series *next;
	char *labels;
	u64 executions;
	u64 total_ns;
};

/* These find or add a series. NULL if memory runs out. */
struct network_series *metrics_network(struct metrics *metrics, const char *comm, u32 fingerprint);
struct operator_series *metrics_operator(struct metrics *metrics, struct network_series *series,
					 const struct layer *layer);

void metrics_count(struct network_series *series, const struct inference *inference);
/* Fails unless @path can be replaced in one step. */
int metrics_check_path(const char *path);
int metrics_write(const struct metrics *metrics, const struct capture_totals *totals,
		  const char *path);
void metrics_release(struct metrics *metrics);

#endif
