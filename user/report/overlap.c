// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/overlap.h"

#include <stdlib.h>
#include <string.h>

#include "util/array.h"

#define NO_EXECUTION UINT32_MAX

/* The moment at which a thread passes from one innermost execution to another. */
struct edge {
	u64 time_ns;
	u32 from;
	u32 to;
};

struct open_execution {
	u32 index;
	u64 end_ns;
};

static int by_thread_and_start(const void *first, const void *second, void *executions)
{
	u32 i = *(const u32 *)first, j = *(const u32 *)second;
	const struct execution *all = executions, *a = &all[i], *b = &all[j];

	if (a->tid != b->tid)
		return a->tid < b->tid ? -1 : 1;
	if (a->start_ns != b->start_ns)
		return a->start_ns < b->start_ns ? -1 : 1;
	return (i > j) - (i < j);
}

static int sort_executions(struct overlap *overlap, const struct inference *inference)
{
	u32 count = inference->nr_executions;

	if (array_reserve(overlap->order, overlap->order_capacity, count + 1UL) ||
	    array_reserve(overlap->open, overlap->open_capacity, count + 1UL))
		return -ENOMEM;
	for (u32 i = 0; i < count; i++)
		overlap->order[i] = i;
	qsort_r(overlap->order, count, sizeof(u32), by_thread_and_start,
		(void *)inference->executions);
	return 0;
}

/* Leaves what has ended by @time_ns, and returns the depth that remains. */
static u32 leave_ended(const struct open_execution *open, u32 depth, u64 time_ns,
		       struct nesting_visitor *visitor)
{
	for (; depth && open[depth - 1].end_ns <= time_ns; depth--)
		visitor->leave(visitor, open[depth - 1].index, open[depth - 1].end_ns);
	return depth;
}

int overlap_walk(struct overlap *overlap, const struct inference *inference,
		 struct nesting_visitor *visitor)
{
	int err = sort_executions(overlap, inference);
	u32 depth = 0, tid = 0;

	if (err)
		return err;
	for (u32 i = 0; i < inference->nr_executions; i++) {
		const struct execution *next = &inference->executions[overlap->order[i]];
		u64 end_ns = max(next->start_ns, next->end_ns);

		depth = leave_ended(overlap->open, depth,
				    next->tid == tid ? next->start_ns : UINT64_MAX, visitor);
		tid = next->tid;
		if (depth)
			end_ns = min(end_ns, overlap->open[depth - 1].end_ns);
		overlap->open[depth++] = (struct open_execution){ overlap->order[i], end_ns };
		visitor->enter(visitor, overlap->order[i], next->start_ns);
	}
	leave_ended(overlap->open, depth, UINT64_MAX, visitor);
	return 0;
}

struct edge_finder {
	struct nesting_visitor visitor;
	const struct execution *executions;
	struct edge *edges;
	size_t count;
	u64 *callers; /* for each execution, the innermost one when it began */
	u32 innermost;
};

static void pass_to(struct edge_finder *finder, u32 index, u64 time_ns)
{
	finder->edges[finder->count++] = (struct edge){ time_ns, finder->innermost, index };
	finder->innermost = index;
}

static void note_entry(struct nesting_visitor *visitor, u32 index, u64 time_ns)
{
	struct edge_finder *finder = container_of(visitor, struct edge_finder, visitor);

	finder->callers[index] = finder->innermost;
	if (!finder->executions[index].unfinished)
		pass_to(finder, index, time_ns);
}

static void note_exit(struct nesting_visitor *visitor, u32 index, u64 time_ns)
{
	struct edge_finder *finder = container_of(visitor, struct edge_finder, visitor);

	pass_to(finder, (u32)finder->callers[index], time_ns);
}

static int by_time(const void *first, const void *second)
{
	const struct edge *a = first, *b = second;

	return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

/* The clock runs slower the more threads are busy. Sums may wrap until their last edge. */
static void share_out(const struct edge *edges, size_t count, u64 *own_ns)
{
	u64 clock_ns = 0;
	s64 nr_busy = 0;

	for (const struct edge *edge = edges; edge < edges + count; edge++) {
		if (nr_busy > 0)
			clock_ns += (edge->time_ns - edge[-1].time_ns) / nr_busy;
		if (edge->from != NO_EXECUTION)
			own_ns[edge->from] += clock_ns;
		if (edge->to != NO_EXECUTION)
			own_ns[edge->to] -= clock_ns;
		nr_busy += (edge->to != NO_EXECUTION) - (edge->from != NO_EXECUTION);
	}
}

/* The usual case, which needs no sorting. False if any executions overlap. */
static bool measure_sequence(const struct inference *inference, u64 *own_ns)
{
	for (u32 i = 0; i < inference->nr_executions; i++) {
		const struct execution *execution = &inference->executions[i];

		if (i && execution->start_ns < execution[-1].end_ns)
			return false;
		own_ns[i] = execution->unfinished ? 0 : execution->end_ns - execution->start_ns;
	}
	return true;
}

int overlap_measure(struct overlap *overlap, const struct inference *inference)
{
	struct edge_finder finder = { .visitor = { note_entry, note_exit },
				      .executions = inference->executions,
				      .innermost = NO_EXECUTION };
	size_t count = inference->nr_executions;

	if (array_reserve(overlap->own_ns, overlap->own_capacity, count))
		return -ENOMEM;
	if (measure_sequence(inference, overlap->own_ns))
		return 0;
	if (array_reserve(overlap->edges, overlap->edge_capacity, 2 * count))
		return -ENOMEM;
	finder.edges = overlap->edges;
	finder.callers = overlap->own_ns;
	if (overlap_walk(overlap, inference, &finder.visitor))
		return -ENOMEM;
	qsort(finder.edges, finder.count, sizeof(*finder.edges), by_time);
	memset(overlap->own_ns, 0, count * sizeof(*overlap->own_ns));
	share_out(finder.edges, finder.count, overlap->own_ns);
	return 0;
}

void overlap_clear(struct overlap *overlap)
{
	free(overlap->own_ns);
	free(overlap->edges);
	free(overlap->open);
	free(overlap->order);
	*overlap = (struct overlap){ 0 };
}
