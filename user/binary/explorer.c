// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "binary/explorer.h"

#include <stdlib.h>
#include <string.h>

#include "util/array.h"
#include "util/error.h"
#include "util/text.h"

#define MAX_NODES	10000
#define MAX_VISITS	200000
#define MAX_STUB_LENGTH 6
#define MAX_UNROLLED	48

static bool same_position(const struct position *a, const struct position *b)
{
	for (u32 i = 0; i < a->depth && i < b->depth; i++)
		if (a->callers[i].call_address != b->callers[i].call_address)
			return false;
	return a->mark == b->mark && a->depth == b->depth;
}

static void enqueue(struct explorer *explorer, struct node *node)
{
	if (node->is_queued)
		return;
	node->is_queued = true;
	node->next_queued = NULL;
	*(explorer->queue_head ? &explorer->queue_tail->next_queued : &explorer->queue_head) = node;
	explorer->queue_tail = node;
}

static int add_node(struct explorer *explorer, const struct position *position,
		    const struct state *state, struct node **link)
{
	const struct instruction *instruction =
		code_decode(explorer->machine.code, position->address);
	struct node *node;

	if (!instruction || explorer->nr_nodes == MAX_NODES) {
		explorer->obstacle = instruction ? "it is too large" :
						   "it has an instruction that cannot be decoded";
		return 0;
	}
	if (array_reserve(explorer->nodes, explorer->node_capacity, explorer->nr_nodes + 1))
		return -ENOMEM;
	node = malloc(sizeof(*node));
	if (!node)
		return fail_no_memory();
	*node = (struct node){ *position, *state, instruction, .index = explorer->nr_nodes };
	node->next_alike = hashmap_get(&explorer->by_address, position->address);
	explorer->nodes[explorer->nr_nodes++] = node;
	enqueue(explorer, node);
	*link = node;
	return hashmap_put(&explorer->by_address, position->address, node);
}

static int arrive(struct explorer *explorer, const struct position *position,
		  const struct state *state, struct node **link)
{
	struct node *node = hashmap_get(&explorer->by_address, position->address);

	while (node && !same_position(&node->position, position))
		node = node->next_alike;
	if (!node)
		return add_node(explorer, position, state, link);
	if (!explorer->first_visit_only && state_merge(&node->state, state))
		enqueue(explorer, node);
	*link = node;
	return 0;
}

/* The symbol that a linker's stub at @address jumps to, if that is what is there. */
static const struct symbol *stub_target(struct machine *machine, u64 address)
{
	struct state state = { 0 };

	for (int i = 0; i < MAX_STUB_LENGTH; i++) {
		const struct instruction *instruction = code_decode(machine->code, address);
		const struct term *term;

		if (!instruction ||
		    (instruction->flow != FLOW_NEXT && instruction->flow != FLOW_JUMP))
			return NULL;
		if (instruction->flow == FLOW_JUMP) {
			term = machine_term(machine,
					    machine_read(machine, &state, &instruction->target));
			return term->kind == TERM_SYMBOL ? &term->symbol : NULL;
		}
		machine_execute(machine, &state, instruction);
		address += instruction->size;
	}
	return NULL;
}

static const struct symbol *resolve(struct machine *machine, struct value target)
{
	const struct term *term = machine_term(machine, target);

	if (term->kind == TERM_SYMBOL)
		return &term->symbol;
	if (term->kind != TERM_CONSTANT)
		return NULL;
	if (code_is_stub(machine->code, target.offset))
		return stub_target(machine, target.offset);
	return image_function_at(machine->code->image, target.offset);
}

static bool never_returns(const char *name)
{
	static const char *const prefixes[] = {
		"__stack_chk_fail",	  "__cxa_throw",   "__cxa_rethrow",   "__cxa_bad_",
		"_Unwind_Resume",	  "__assert_fail", "_ZSt9terminatev", "__cxa_call_term",
		"__clang_call_terminate", "ggml_abort",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(name, prefixes[i]))
			return true;
	return !strcmp(name, "abort") || (starts_with(name, "_ZSt") && strstr(name, "__throw_"));
}

/* A call that is last in its function does not return, whatever it is named. */
static int resume_after_call(struct explorer *explorer, struct node *node,
			     const struct position *position, const struct state *state)
{
	const struct code_range *range =
		unwind_find_range(&explorer->machine.code->unwind, position->address - 1);

	if (range && range->end == position->address)
		return 0;
	return arrive(explorer, position, state, &node->successors[0]);
}

static int leave(struct explorer *explorer, struct node *node, struct position *position,
		 struct state *state)
{
	const struct caller *caller;

	if (!position->depth) {
		node->returns = true;
		return 0;
	}
	caller = &position->callers[--position->depth];
	position->address = caller->return_address;
	state->registers[explorer->machine.code->isa->stack_pointer] =
		(struct value){ TERM_STACK, caller->stack_offset };
	state_forget_stack(state, INT32_MIN, caller->stack_offset);
	return resume_after_call(explorer, node, position, state);
}

static int enter(struct explorer *explorer, struct node *node, struct position *position,
		 struct state *state, u64 callee)
{
	const struct instruction_set *isa = explorer->machine.code->isa;
	struct value *stack = &state->registers[isa->stack_pointer];

	if (node->instruction->flow == FLOW_CALL) {
		position->callers[position->depth++] =
			(struct caller){ node->instruction->address, position->address,
					 (s64)stack->offset };
		stack->offset -= isa->return_address_size;
	}
	position->address = callee;
	return arrive(explorer, position, state, &node->successors[0]);
}

static int visit_call(struct explorer *explorer, struct node *node, struct position *position,
		      struct state *state, struct value target)
{
	const struct instruction_set *isa = explorer->machine.code->isa;
	const struct symbol *symbol = resolve(&explorer->machine, target);
	struct call call = {
		.name = symbol ? symbol->name : "",
		.address = symbol			? symbol->address :
			   target.term == TERM_CONSTANT ? target.offset :
							  0,
		.target = target,
		.arguments = { state->registers[isa->arguments[0]],
			       state->registers[isa->arguments[1]] },
		.mark = position->mark,
	};
	enum call_action action = explorer->call ? explorer->call(explorer, &call) : CALL_SKIP;

	if (action == CALL_END_PATH || never_returns(call.name))
		return 0;
	position->mark = call.mark;
	if (action == CALL_FOLLOW && call.address && position->depth < MAX_CALL_DEPTH &&
	    state->registers[isa->stack_pointer].term == TERM_STACK)
		return enter(explorer, node, position, state, call.address);
	machine_skip_call(&explorer->machine, state, call.result);
	if (node->instruction->flow == FLOW_CALL)
		return resume_after_call(explorer, node, position, state);
	node->result = call.result;
	return leave(explorer, node, position, state);
}

static int visit_jump(struct explorer *explorer, struct node *node, struct position *position,
		      struct state *state)
{
	struct value target = machine_read(&explorer->machine, state, &node->instruction->target);
	const struct symbol *symbol = resolve(&explorer->machine, target);

	if (!target.term) {
		explorer->obstacle = "it jumps to a computed address";
		return 0;
	}
	if (target.term != TERM_CONSTANT || (symbol && !strstr(symbol->name, ".cold")))
		return visit_call(explorer, node, position, state, target);
	position->address = target.offset;
	return arrive(explorer, position, state, &node->successors[0]);
}

static int visit(struct explorer *explorer, struct node *node)
{
	const struct instruction *instruction = node->instruction;
	struct machine *machine = &explorer->machine;
	struct position position = node->position;
	struct state state = node->state;
	enum verdict taken;
	int err = 0;

	position.address += instruction->size;
	machine_execute(machine, &state, instruction);
	switch (instruction->flow) {
	case FLOW_NEXT:
		return arrive(explorer, &position, &state, &node->successors[0]);
	case FLOW_BRANCH:
		if (explorer->unrolls_loops && ++position.mark > MAX_UNROLLED) {
			explorer->obstacle = "it loops for too long";
			return 0;
		}
		taken = machine_condition(machine, &state, instruction);
		if (taken != VERDICT_TRUE)
			err = arrive(explorer, &position, &state, &node->successors[1]);
		return err || taken == VERDICT_FALSE ?
			       err :
			       visit_jump(explorer, node, &position, &state);
	case FLOW_JUMP:
		return visit_jump(explorer, node, &position, &state);
	case FLOW_CALL:
		return visit_call(explorer, node, &position, &state,
				  machine_read(machine, &state, &instruction->target));
	case FLOW_RETURN:
		node->result = state.registers[machine->code->isa->result];
		return leave(explorer, node, &position, &state);
	default:
		return 0;
	}
}

static void clear_graph(struct explorer *explorer)
{
	while (explorer->nr_nodes)
		free(explorer->nodes[--explorer->nr_nodes]);
	hashmap_clear(&explorer->by_address, NULL);
	explorer->queue_head = NULL;
	explorer->obstacle = NULL;
}

int explore(struct explorer *explorer, u64 address, const struct state *start)
{
	const struct position position = { .address = address };
	struct state entry;
	struct node *node;
	int err;

	clear_graph(explorer);
	machine_start(&explorer->machine, &entry);
	err = add_node(explorer, &position, start ?: &entry, &node);
	for (int visits = 0; !err && (node = explorer->queue_head); visits++) {
		if (visits == MAX_VISITS) {
			explorer->obstacle = "it is too intricate";
			break;
		}
		explorer->queue_head = node->next_queued;
		node->is_queued = false;
		err = visit(explorer, node);
	}
	return err;
}

void explorer_release(struct explorer *explorer)
{
	clear_graph(explorer);
	free(explorer->nodes);
	machine_release(&explorer->machine);
}

bool explorer_result(const struct explorer *explorer, struct value *result)
{
	*result = (struct value){ TERM_UNKNOWN };
	for (size_t i = 0; i < explorer->nr_nodes; i++) {
		const struct node *node = explorer->nodes[i];

		if (!node->returns)
			continue;
		/* Where the compiler guessed a virtual callee, the other path makes the call. */
		if (!node->result.term && node->instruction->flow != FLOW_RETURN)
			continue;
		if (!node->result.term || (result->term && !same_value(*result, node->result)))
			return false;
		*result = node->result;
	}
	return result->term && !explorer->obstacle;
}
