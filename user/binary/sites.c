// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "binary/sites.h"

#include <stdlib.h>
#include <string.h>

#include "util/error.h"

#define MAX_LEAD_IN 8

struct trail {
	const struct node *node;
	bool flag;
};

static bool is_live(const struct run *run, const struct node *node)
{
	return node && run->reaches_return[node->index];
}

static void mark_live_nodes(struct run *run)
{
	for (bool changed = true; changed;) {
		changed = false;
		for (size_t i = run->explorer.nr_nodes; i--;) {
			const struct node *node = run->explorer.nodes[i];

			if (!is_live(run, node) &&
			    (node->returns || is_live(run, node->successors[0]) ||
			     is_live(run, node->successors[1])))
				changed = run->reaches_return[i] = true;
		}
	}
}

int run_finish(struct run *run)
{
	size_t count = run->explorer.nr_nodes;

	if (run->explorer.obstacle)
		return fail(ENOTSUP, "%s", run->explorer.obstacle);
	run->reaches_return = calloc(count, sizeof(bool));
	run->seen = malloc(count);
	run->pending = calloc(2 * count, sizeof(*run->pending));
	if (!run->reaches_return || !run->seen || !run->pending)
		return fail_no_memory();
	mark_live_nodes(run);
	for (size_t i = 0; i < count; i++)
		if (run->explorer.nodes[i]->returns &&
		    run->explorer.nodes[i]->position.mark != run->nr_calls)
			return fail(ENOTSUP, "it can return without running every workload");
	return run->reaches_return[0] ? 0 : fail(ENOTSUP, "it never returns");
}

void run_release(struct run *run)
{
	explorer_release(&run->explorer);
	free(run->reaches_return);
	free(run->seen);
	free(run->pending);
}

/* Carries one flag along every path that returns. @rule may change it, or refuse the path. */
static bool all_paths_obey(const struct run *run,
			   bool (*rule)(const struct node *node, bool *flag, const void *context),
			   const void *context)
{
	size_t count = 1;

	memset(run->seen, 0, run->explorer.nr_nodes);
	run->seen[0] = 1;
	run->pending[0] = (struct trail){ run->explorer.nodes[0] };
	while (count) {
		struct trail trail = run->pending[--count];

		if (!rule(trail.node, &trail.flag, context))
			return false;
		for (int i = 0; i < 2; i++) {
			const struct node *next = trail.node->successors[i];

			if (!is_live(run, next) || (run->seen[next->index] & 1 << trail.flag))
				continue;
			run->seen[next->index] |= 1 << trail.flag;
			run->pending[count++] = (struct trail){ next, trail.flag };
		}
	}
	return true;
}

static bool passes_once(const struct node *node, bool *passed, const void *context)
{
	const struct position *wanted = context;

	if (node->position.address == wanted->address) {
		if (*passed || node->position.mark != wanted->mark)
			return false;
		*passed = true;
	}
	return *passed || !node->returns;
}

static struct point describe_state(const struct code *code, u64 address, const struct state *state)
{
	struct value stack = state->registers[code->isa->stack_pointer];
	struct point point = { address, REGISTER_NONE, stack.term == TERM_STACK,
			       (s32)-stack.offset };

	for (u8 number = REGISTER_SCRATCH; number--;)
		if (same_value(state->registers[number], (struct value){ TERM_ARGUMENT0 }))
			point.key_register = number;
	return point;
}

static const struct node *first_node_at(const struct run *run, u64 address)
{
	return hashmap_get(&run->explorer.by_address, address);
}

static bool describe_milestone(const struct run_set *set, const struct node *candidate,
			       enum milestone milestone, struct point *point)
{
	const struct code *code = set->runs->explorer.machine.code;
	u64 address = candidate->position.address;

	*point = describe_state(code, address, &candidate->state);
	for (const struct run *run = set->runs; run < set->runs + set->count; run++) {
		struct position wanted = { address,
					   milestone == MILESTONE_EXIT ? run->nr_calls : 0 };

		if (!all_paths_obey(run, passes_once, &wanted))
			return false;
		for (const struct node *node = first_node_at(run, address); node;
		     node = node->next_alike) {
			struct point other = describe_state(code, address, &node->state);

			if (other.key_register != point->key_register)
				point->key_register = REGISTER_NONE;
			point->has_frame &=
				other.has_frame && other.frame_offset == point->frame_offset;
		}
	}
	return milestone == MILESTONE_BEFORE_CALLS ||
	       (point->has_frame &&
		(milestone == MILESTONE_EXIT || point->key_register != REGISTER_NONE));
}

/* Nodes are numbered as first reached, so those that every path passes are in their order. */
static bool scan_for_milestone(const struct run_set *set, enum milestone milestone,
			       enum probe_cost worst, struct point *point)
{
	const struct run *run = set->runs;
	size_t count = run->explorer.nr_nodes;

	for (size_t i = 0; i < count; i++) {
		const struct node *node =
			run->explorer.nodes[milestone == MILESTONE_ENTRY ? i : count - 1 - i];

		if (node->position.mark == (milestone == MILESTONE_EXIT ? run->nr_calls : 0) &&
		    is_live(run, node) && node->instruction->probe_cost >= worst &&
		    describe_milestone(set, node, milestone, point))
			return true;
		/* Anything that is past a call would leave that call's time out. */
		if (worst == PROBE_EMULATED && milestone != MILESTONE_BEFORE_CALLS &&
		    node->instruction->flow == FLOW_CALL && is_live(run, node) &&
		    describe_milestone(set, node, milestone, point))
			return false;
	}
	return false;
}

bool find_milestone(const struct run_set *set, enum milestone milestone, struct point *point)
{
	return (milestone != MILESTONE_BEFORE_CALLS &&
		scan_for_milestone(set, milestone, PROBE_EMULATED, point)) ||
	       scan_for_milestone(set, milestone, PROBE_STEPPED, point);
}

struct call_returns {
	u64 *addresses;
	size_t count;
	u64 exit;
};

static bool is_listed(const struct call_returns *returns, u64 address)
{
	for (size_t i = 0; i < returns->count; i++)
		if (returns->addresses[i] == address)
			return true;
	return false;
}

static bool alternates(const struct node *node, bool *owed, const void *context)
{
	const struct call_returns *returns = context;

	if (is_listed(returns, node->position.address)) {
		if (!*owed)
			return false;
		*owed = false;
	}
	if (*owed && (is_counted_call(node) || node->position.address == returns->exit))
		return false;
	*owed |= is_counted_call(node);
	return true;
}

const struct node *next_probeable(const struct node *node, enum probe_cost worst)
{
	do {
		node = node->successors[0];
	} while (node && node->instruction->probe_cost < worst &&
		 node->instruction->flow == FLOW_NEXT);
	return node && node->instruction->probe_cost >= worst ? node : NULL;
}

static bool list_call_returns(const struct run *run, enum probe_cost worst,
			      struct call_returns *returns, size_t capacity)
{
	for (size_t i = 0; i < run->explorer.nr_nodes; i++) {
		const struct node *node = run->explorer.nodes[i];

		if (!is_counted_call(node))
			continue;
		node = next_probeable(node, worst);
		if (!node)
			return false;
		if (is_listed(returns, node->position.address))
			continue;
		if (returns->count == capacity)
			return false;
		returns->addresses[returns->count++] = node->position.address;
	}
	return true;
}

size_t find_call_returns(const struct run_set *set, u64 exit, u64 *addresses, size_t capacity)
{
	for (enum probe_cost worst = PROBE_EMULATED; worst >= PROBE_STEPPED; worst--) {
		struct call_returns returns = { .exit = exit };
		bool is_good = true;

		returns.addresses = addresses;
		for (size_t i = 0; i < set->count; i++)
			is_good = is_good &&
				  list_call_returns(&set->runs[i], worst, &returns, capacity);
		for (size_t i = 0; i < set->count; i++)
			is_good = is_good && all_paths_obey(&set->runs[i], alternates, &returns);
		if (is_good)
			return returns.count;
	}
	return 0;
}

/* Steps over landing marks, such as endbr64 and paciasp, which change no register of ours. */
static bool first_probeable(struct code *code, u64 *address)
{
	for (int i = 0; i < MAX_LEAD_IN; i++) {
		const struct instruction *instruction = code_decode(code, *address);

		if (instruction && instruction->probe_cost != PROBE_NEVER)
			return true;
		if (!instruction || instruction->flow != FLOW_NEXT || instruction->clobbers_flags)
			return false;
		*address += instruction->size;
	}
	return false;
}

bool find_landing(const struct run_set *set, const struct node *call, struct point *point)
{
	struct code *code = set->runs->explorer.machine.code;
	u32 depth = call->position.depth;

	*point = describe_state(code, 0, &call->state);
	point->address = unwind_landing_pad(code->image, &code->unwind, call->position.address);
	while (!point->address && depth--) {
		const struct caller *caller = &call->position.callers[depth];

		point->address =
			unwind_landing_pad(code->image, &code->unwind, caller->call_address);
		point->frame_offset = (s32)-caller->stack_offset;
	}
	if (!point->address || !point->has_frame || !first_probeable(code, &point->address))
		return false;
	for (size_t i = 0; i < set->count; i++)
		if (first_node_at(&set->runs[i], point->address))
			return false;
	return true;
}

bool find_entry(struct code *code, u64 function, struct point *point)
{
	*point = (struct point){ function, code->isa->arguments[0], true };
	return first_probeable(code, &point->address);
}

bool find_cheap_entry(struct code *code, u64 function, struct point *point)
{
	const struct instruction *first, *second;

	if (!find_entry(code, function, point))
		return false;
	first = code_decode(code, point->address);
	second = code_decode(code, point->address + first->size);
	/* A comparison changes no argument, and the branch that follows it is emulated. */
	if (first->probe_cost == PROBE_STEPPED && first->flow == FLOW_NEXT &&
	    first->nr_operations == 1 && first->operations[0].result.kind == OPERAND_UNKNOWN &&
	    second && second->flow == FLOW_BRANCH && second->probe_cost == PROBE_EMULATED)
		point->address = second->address;
	return true;
}
