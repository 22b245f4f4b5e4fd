/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Finds instructions to probe in explored runs of one function. In each run the mark counts the
 * calls of interest that have been made, and every path that returns has made them all.
 */
#ifndef NNSNOOP_BINARY_SITES_H
#define NNSNOOP_BINARY_SITES_H

#include "binary/explorer.h"

struct run {
	struct explorer explorer;
	u32 nr_calls;
	bool *reaches_return; /* by node index */
	u8 *seen;
	struct trail *pending;
};

/* Call after explore(). Fails if the function was not understood, or can return early. */
int run_finish(struct run *run);
void run_release(struct run *run);

struct run_set {
	struct run *runs;
	size_t count;
};

/* What is the same at one instruction whenever it is reached. */
struct point {
	u64 address;
	u8 key_register; /* holds the first argument, or REGISTER_NONE */
	bool has_frame;
	s32 frame_offset; /* added to the stack pointer, gives its value on entry */
};

/* Each of these is passed exactly once on the way to a return. */
enum milestone {
	MILESTONE_ENTRY,	/* early, with the first argument in a register */
	MILESTONE_BEFORE_CALLS, /* as close to the first call as can be */
	MILESTONE_EXIT,		/* late */
};

bool find_milestone(const struct run_set *set, enum milestone milestone, struct point *point);

static inline bool is_counted_call(const struct node *node)
{
	return node->successors[0] && node->successors[0]->position.mark > node->position.mark;
}

/*
 * Instructions of which exactly one is passed after each counted call, before the next call or
 * @exit. Returns how many, or 0.
 */
size_t find_call_returns(const struct run_set *set, u64 exit, u64 *addresses, size_t capacity);

/* Where an exception from @call first lands, provided that nothing else leads there. */
bool find_landing(const struct run_set *set, const struct node *call, struct point *point);

/* The first instruction of a function that can be probed, with its first argument. */
bool find_entry(struct code *code, u64 function, struct point *point);
/* The same for a hot function: the next instruction, if that is as good and cheaper. */
bool find_cheap_entry(struct code *code, u64 function, struct point *point);

/* The first instruction straight on from @node that costs at most @worst, or NULL. */
const struct node *next_probeable(const struct node *node, enum probe_cost worst);

#endif
