/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Executions can nest, and run in several threads at once. An execution's own time counts each
 * moment once: it goes to the innermost execution, in equal parts if several threads have one.
 */
#ifndef NNSNOOP_REPORT_OVERLAP_H
#define NNSNOOP_REPORT_OVERLAP_H

#include "model/model.h"

/* Scratch space for one inference at a time. A zeroed struct is ready. */
struct overlap {
	u64 *own_ns; /* for each execution; 0 if it is unfinished */
	size_t own_capacity;
	struct edge *edges;
	size_t edge_capacity;
	struct open_execution *open;
	size_t open_capacity;
	u32 *order;
	size_t order_capacity;
};

struct nesting_visitor {
	void (*enter)(struct nesting_visitor *visitor, u32 index, u64 time_ns);
	void (*leave)(struct nesting_visitor *visitor, u32 index, u64 time_ns);
};

/* Goes thread by thread. An execution that outlasts the one it began in is left with that one. */
int overlap_walk(struct overlap *overlap, const struct inference *inference,
		 struct nesting_visitor *visitor);
/* Fills in own_ns. */
int overlap_measure(struct overlap *overlap, const struct inference *inference);
void overlap_clear(struct overlap *overlap);

#endif
