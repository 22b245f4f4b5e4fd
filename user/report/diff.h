/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Two captures side by side: their networks in pairs, and each pair's rows. */
#ifndef NNSNOOP_REPORT_DIFF_H
#define NNSNOOP_REPORT_DIFF_H

#include "report/diff_noise.h"
#include "report/group.h"
#include "report/match.h"

/* A smaller change in latency is put down to the machine. */
#define DEFAULT_FLOOR 0.05

enum {
	SIDE_A,
	SIDE_B,
	NR_SIDES
};

struct pair {
	const struct network_stats *sides[NR_SIDES]; /* one is NULL if it was added or removed */
	struct match match;
	struct change latency;
};

struct diff {
	const struct stats *sides[NR_SIDES];
	struct pair *pairs; /* A's networks in order, then those that only B has */
	size_t nr_pairs;
};

/* The time that one inference spends in a layer, an operator, a backend or a thread. */
struct diff_row {
	const char *names[NR_SIDES];
	const char *op; /* only by layer */
	u32 order;
	struct change change;
};

struct diff_rows {
	struct diff_row *rows; /* the largest difference first */
	size_t count;
};

/*
 * Pairs the networks that finished an inference. A change in latency up to the fraction @floor
 * does not matter. Call diff_clear() whatever the result.
 */
int diff_build(struct diff *diff, const struct stats *a, const struct stats *b, double floor);
void diff_clear(struct diff *diff);

/* For a pair whose sides both have stats_covered() inferences. The caller frees rows->rows,
 * whatever the result. */
int diff_rows_build(struct diff_rows *rows, const struct diff *diff, const struct pair *pair,
		    enum group_by by);

#endif
