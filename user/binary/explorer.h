/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Follows every path through a function that raises no exception, and leaves the graph of what
 * it visited. A branch whose outcome is known is followed one way only.
 */
#ifndef NNSNOOP_BINARY_EXPLORER_H
#define NNSNOOP_BINARY_EXPLORER_H

#include "binary/machine.h"

#define MAX_CALL_DEPTH 6

/* Paths meet in one node only if they agree on all of this. */
struct position {
	u64 address;
	u32 mark; /* the client's own: it unrolls a loop by counting here */
	u32 depth;
	struct caller {
		u64 call_address;
		u64 return_address;
		s64 stack_offset;
	} callers[MAX_CALL_DEPTH];
};

struct node {
	struct position position;
	struct state state; /* before the instruction */
	const struct instruction *instruction;
	struct node *successors[2];
	size_t index;
	bool returns; /* from the explored function */
	struct value result;
	bool is_queued;
	struct node *next_queued, *next_alike;
};

struct call {
	const char *name; /* "" if it has none */
	u64 address;	  /* 0 unless the callee is in this file */
	struct value target;
	struct value arguments[2];
	u32 mark;	     /* may be changed */
	struct value result; /* may be set, for a call that is skipped */
};

enum call_action {
	CALL_SKIP,
	CALL_FOLLOW,
	CALL_END_PATH,
};

struct explorer {
	struct machine machine;
	/* Called for each call and tail call. Without it, all are skipped. */
	enum call_action (*call)(struct explorer *explorer, struct call *call);
	/* Keeps each node's first state. That shows what can happen, but not what always does. */
	bool first_visit_only;
	/* Counts branches in the mark, so that short loops on known values are worked out. */
	bool unrolls_loops;
	/* Set if a path could not be followed to its end. */
	const char *obstacle;
	struct node **nodes; /* the entry is first */
	size_t nr_nodes, node_capacity;
	struct hashmap by_address;
	struct node *queue_head, *queue_tail;
};

/* Replaces the graph. @start may be NULL. Fails only for lack of memory. */
int explore(struct explorer *explorer, u64 address, const struct state *start);
void explorer_release(struct explorer *explorer);

/* Whether every path that returns a known value returns the same one, and some path does. */
bool explorer_result(const struct explorer *explorer, struct value *result);

#endif
