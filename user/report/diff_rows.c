// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The rows of one pair of networks. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/diff.h"
#include "util/error.h"

/* Short layers differ between runs by far more than whole inferences do. */
#define FLOOR_OF_ROW	 0.10
#define FLOOR_OF_LATENCY 0.01
#define FLOOR_NS	 1000.0

static struct estimate *side_of(struct diff_row *row, int side)
{
	return side == SIDE_A ? &row->change.a : &row->change.b;
}

static struct diff_row *add_row(struct diff_rows *rows)
{
	struct diff_row *row = &rows->rows[rows->count];

	*row = (struct diff_row){ .order = (u32)rows->count++ };
	return row;
}

static void add_layer(struct diff_row *row, const struct pair *pair, int side, u32 index,
		      enum group_by by, char **pool)
{
	const struct network_stats *entry = pair->sides[side];
	const struct layer *layer = &entry->network->layers[index];
	const struct timing *timing = &entry->layers[index];

	row->names[side] = by == GROUP_BY_OPERATOR ? layer->name : group_key(layer, by, pool);
	row->op = row->op ?: layer->op;
	estimate_add(side_of(row, side), timing,
		     (double)timing->count / (double)stats_covered(entry)->count);
}

static void list_layers(struct diff_rows *rows, const struct pair *pair, enum group_by by,
			char *pool)
{
	/* A layer may have moved to another backend, role or block. */
	bool may_move = by == GROUP_BY_BACKEND || groups_by_name_part(by);

	for (u32 i = 0; i < pair->sides[SIDE_A]->network->nr_layers; i++) {
		struct diff_row *row = add_row(rows);

		add_layer(row, pair, SIDE_A, i, by, &pool);
		if (pair->match.in_b[i] != UNMATCHED)
			add_layer(may_move ? add_row(rows) : row, pair, SIDE_B, pair->match.in_b[i],
				  by, &pool);
	}
	for (u32 i = 0; i < pair->sides[SIDE_B]->network->nr_layers; i++)
		if (pair->match.in_a[i] == UNMATCHED)
			add_layer(add_row(rows), pair, SIDE_B, i, by, &pool);
}

/*
 * Only single executions are timed by thread. So a thread's figure is the time that an inference
 * would take at its mean pace, and its scatter is that of the network, outliers included.
 */
static void add_thread(struct diff_row *row, const struct network_stats *entry, int side,
		       const struct group *thread, double executions_each)
{
	struct estimate *estimate = side_of(row, side), latency = { 0 };
	double outliers;

	estimate_add(&latency, stats_covered(entry), 1);
	outliers = fabs(timing_mean(stats_covered(entry)) - latency.median);
	row->names[side] = thread->name;
	row->order = thread->tid;
	estimate->samples = (u64)ceil((double)thread->timing.count / executions_each);
	estimate->median = timing_mean(&thread->timing) * executions_each;
	outliers *= (double)latency.samples / (double)estimate->samples;
	estimate->below = latency.below + outliers;
	estimate->above = latency.above + outliers;
}

static int list_threads(struct diff_rows *rows, const struct diff *diff, const struct pair *pair,
			int side)
{
	const struct network_stats *entry = pair->sides[side];
	struct groups threads;
	double executions = 0;
	int err = groups_build(&threads, diff->sides[side], entry, GROUP_BY_THREAD);

	if (err)
		return err;
	for (size_t i = 0; i < threads.count; i++)
		executions += (double)threads.rows[i].timing.count;
	for (size_t i = 0; i < threads.count; i++)
		if (threads.rows[i].timing.count)
			add_thread(add_row(rows), entry, side, &threads.rows[i],
				   executions / (double)stats_covered(entry)->count);
	groups_clear(&threads);
	return 0;
}

static int compare_names(const struct diff_row *x, const struct diff_row *y)
{
	return strcmp(x->names[SIDE_A] ?: "", y->names[SIDE_A] ?: "");
}

static int compare_order(const struct diff_row *x, const struct diff_row *y)
{
	return (x->order > y->order) - (x->order < y->order);
}

static int by_name(const void *x, const void *y)
{
	return compare_names(x, y) ?: compare_order(x, y);
}

/* Layers add up. Threads are alternatives, so namesakes are averaged by their samples. */
static void combine(struct estimate *into, const struct estimate *from, bool average)
{
	double part = (double)from->samples / (double)max(into->samples + from->samples, 1);
	double kept = average ? 1 - part : 1, added = average ? part : 1;

	into->samples = average ? into->samples + from->samples : max(into->samples, from->samples);
	into->median = kept * into->median + added * from->median;
	into->below = kept * into->below + added * from->below;
	into->above = kept * into->above + added * from->above;
}

static void merge_namesakes(struct diff_rows *rows, enum group_by by)
{
	struct diff_row *end = rows->rows + rows->count, *last = NULL, *row;

	for (row = rows->rows; row < end; row++) {
		const char *name = row->names[SIDE_A] ?: row->names[SIDE_B];

		row->names[SIDE_A] = row->names[SIDE_B] = by == GROUP_BY_OPERATOR ? row->op : name;
		row->op = NULL;
	}
	qsort(rows->rows, rows->count, sizeof(*rows->rows), by_name);
	for (row = rows->rows, rows->count = 0; row < end; row++) {
		if (!last || compare_names(last, row)) {
			last = &rows->rows[rows->count++];
			*last = *row;
			continue;
		}
		combine(&last->change.a, &row->change.a, by == GROUP_BY_THREAD);
		combine(&last->change.b, &row->change.b, by == GROUP_BY_THREAD);
	}
}

/* A row that doubles matters, however small its part of the inference. */
static double floor_of(const struct change *change, double latency_ns)
{
	double part = min(FLOOR_OF_LATENCY * latency_ns, min(change->a.median, change->b.median));

	return max(max(FLOOR_OF_ROW * change->a.median, part), FLOOR_NS);
}

static int by_difference(const void *first, const void *second)
{
	const struct diff_row *x = first, *y = second;
	double x_ns = fabs(change_ns(&x->change)), y_ns = fabs(change_ns(&y->change));

	return x_ns != y_ns ? (x_ns < y_ns) - (x_ns > y_ns) : compare_order(x, y);
}

/* A drift of the whole inference that passed for noise has carried every row along with it. */
static void allow_for_drift(struct change *change, const struct change *latency)
{
	double drift_ns = fabs(change_ratio(latency)) * change->a.median;

	if (latency->verdict != VERDICT_NOISY)
		return;
	if (change_ns(latency) > 0)
		change->a.above += drift_ns;
	else
		change->a.below += drift_ns;
}

/* Drops the rows that ran on neither side. */
static void judge_rows(struct diff_rows *rows, const struct change *latency)
{
	struct diff_row *end = rows->rows + rows->count;

	rows->count = 0;
	for (struct diff_row *row = rows->rows; row < end; row++) {
		allow_for_drift(&row->change, latency);
		change_judge(&row->change, floor_of(&row->change, latency->a.median));
		if (row->change.a.samples || row->change.b.samples)
			rows->rows[rows->count++] = *row;
	}
	qsort(rows->rows, rows->count, sizeof(*rows->rows), by_difference);
}

int diff_rows_build(struct diff_rows *rows, const struct diff *diff, const struct pair *pair,
		    enum group_by by)
{
	size_t most = 1, pool_size = 0;
	int err = 0;

	for (int side = 0; side < NR_SIDES; side++) {
		pool_size += group_pool_size(pair->sides[side]->network);
		most += pair->sides[side]->network->nr_layers + pair->sides[side]->threads.count;
	}
	*rows = (struct diff_rows){ calloc(1, most * sizeof(*rows->rows) + pool_size) };
	if (!rows->rows)
		return fail_no_memory();
	if (by == GROUP_BY_THREAD)
		err = list_threads(rows, diff, pair, SIDE_A) ?:
							       list_threads(rows, diff, pair, SIDE_B);
	else
		list_layers(rows, pair, by, (char *)(rows->rows + most));
	if (by != GROUP_BY_LAYER)
		merge_namesakes(rows, by);
	judge_rows(rows, &pair->latency);
	return err;
}
