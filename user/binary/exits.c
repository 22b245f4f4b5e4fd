// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Decodes the function's range from end to end, and likewise each cold part that it jumps to. The
 * exception tables tell a tail call, made with no frame left, from a jump within the function.
 */
#include "binary/exits.h"

#include <string.h>

#include "util/array.h"
#include "util/error.h"

#define MAX_PARTS   8
#define MAX_LEAD_IN 8
#define LOOK_BACK   16

struct sweep {
	struct code *code;
	struct function_exits *result;
	const struct code_range *parts[MAX_PARTS];
	size_t nr_parts;
	const struct instruction *recent[LOOK_BACK]; /* latest first */
	struct hashmap targets;			     /* of direct jumps and exceptions */
	u64 computed_tail_call;
	bool has_switch;
};

static bool writes_register(const struct instruction *instruction, u8 number)
{
	for (u8 i = 0; i < instruction->nr_operations; i++) {
		const struct operand *result = &instruction->operations[i].result;

		if (result->kind == OPERAND_REGISTER && result->reg.number == number)
			return true;
	}
	return instruction->clobbered_registers >> number & 1;
}

static int find_entry_site(struct sweep *sweep, u64 address)
{
	for (int i = 0; i < MAX_LEAD_IN; i++) {
		const struct instruction *instruction = code_decode(sweep->code, address);

		sweep->result->entry = address;
		if (instruction && instruction->probe_cost != PROBE_NEVER)
			return 0;
		if (!instruction || instruction->flow != FLOW_NEXT ||
		    (instruction->clobbered_registers & ~sweep->code->isa->link_register) ||
		    writes_register(instruction, sweep->code->isa->stack_pointer) ||
		    !unwind_is_frameless(sweep->code->image, &sweep->code->unwind,
					 address + instruction->size))
			break;
		address += instruction->size;
	}
	return fail(ENOTSUP, "none of its first instructions is safe to probe");
}

static int add_exit(struct sweep *sweep, const struct instruction *instruction, bool is_tail_call)
{
	struct function_exits *result = sweep->result;

	if (instruction->address == result->entry)
		return fail(ENOTSUP, "it is a single %s", is_tail_call ? "jump" : "return");
	if (instruction->probe_cost == PROBE_NEVER)
		return fail(ENOTSUP, "its exit at %#llx is not safe to probe",
			    instruction->address);
	if (result->count == MAX_EXITS)
		return fail(ENOTSUP, "it has more than %d exits", MAX_EXITS);
	result->exits[result->count++] =
		(struct function_exit){ instruction->address, is_tail_call };
	return 0;
}

static int add_part(struct sweep *sweep, const struct code_range *part)
{
	for (size_t i = 0; i < sweep->nr_parts; i++)
		if (sweep->parts[i] == part)
			return 0;
	if (!part || sweep->nr_parts == MAX_PARTS)
		return fail(ENOTSUP, "it jumps to code that the exception tables do not describe");
	sweep->parts[sweep->nr_parts++] = part;
	return 0;
}

static int visit_direct_jump(struct sweep *sweep, const struct code_range *part,
			     const struct instruction *jump, bool is_frameless)
{
	u64 target = jump->target.constant;
	const struct code_range *range = unwind_find_range(&sweep->code->unwind, target);
	const struct symbol *symbol = image_function_at(sweep->code->image, target);
	bool is_function =
		code_is_stub(sweep->code, target) || (symbol && !strstr(symbol->name, ".cold"));

	if (target >= sweep->parts[0]->start && target <= sweep->result->entry)
		return fail(ENOTSUP, "it jumps back to its own start, so calls cannot be counted");
	if (hashmap_put(&sweep->targets, target, sweep))
		return -ENOMEM;
	if (range == part || range == sweep->parts[0])
		return 0;
	if (is_function && jump->flow == FLOW_BRANCH)
		return fail(ENOTSUP, "it makes a conditional tail call at %#llx", jump->address);
	/* Unnamed code may be either. Ending the call there, and marking that, is never wrong. */
	if (is_function ||
	    (is_frameless && jump->flow == FLOW_JUMP && !symbol && range && range->start == target))
		return add_exit(sweep, jump, true);
	return add_part(sweep, range);
}

/*
 * A switch's table may be all that leads to a cold part. The compiler describes such a part right
 * after its function, and the linker puts it lower. Taking another function for one only costs
 * traps, because its exits are in another frame.
 */
static int add_switch(struct sweep *sweep)
{
	const struct unwind_table *table = &sweep->code->unwind;
	const struct code_range *function = sweep->parts[0], *next = NULL;
	const struct symbol *symbol;

	if (sweep->has_switch)
		return 0;
	if (!function->rules)
		return fail(ENOTSUP, "it has a switch, and no exception tables to show its parts");
	sweep->has_switch = true;
	for (const struct code_range *range = table->ranges; range < table->ranges + table->count;
	     range++)
		if (range->rules && range->rules > function->rules &&
		    (!next || range->rules < next->rules))
			next = range;
	if (!next || code_is_stub(sweep->code, next->start))
		return 0;
	symbol = image_function_at(sweep->code->image, next->start);
	if (symbol ? !strstr(symbol->name, ".cold") : next->start > function->start)
		return 0;
	return add_part(sweep, next);
}

static int fail_ambiguous(u64 jump)
{
	return fail(ENOTSUP, "its jump at %#llx may be a switch or a tail call", jump);
}

/* A switch adds a table's entry to a base, or indexes a table. A tail call loads its target. */
static int visit_computed_jump(struct sweep *sweep, const struct instruction *jump)
{
	const struct operand *source = &jump->target;

	for (int i = 0; source->kind == OPERAND_REGISTER && i < LOOK_BACK && sweep->recent[i];
	     i++) {
		const struct instruction *writer = sweep->recent[i];

		if (!writes_register(writer, source->reg.number))
			continue;
		if (writer->nr_operations == 1 && writer->operations[0].opcode == OP_ADD &&
		    writer->operations[0].right.kind == OPERAND_REGISTER)
			return add_switch(sweep);
		source = &writer->operations[0].left;
	}
	if (source->kind == OPERAND_UNKNOWN ||
	    (source->kind == OPERAND_MEMORY && source->reg.number != REGISTER_NONE))
		return fail_ambiguous(jump->address);
	sweep->computed_tail_call = jump->address;
	return add_exit(sweep, jump, true);
}

/* Some compilers, such as clang 14 for arm64, leave epilogues out of the exception tables. */
static bool follows_epilogue(const struct sweep *sweep)
{
	for (int i = 0; i < LOOK_BACK && sweep->recent[i] && sweep->recent[i]->flow == FLOW_NEXT;
	     i++)
		if (writes_register(sweep->recent[i], sweep->code->isa->stack_pointer))
			return true;
	return false;
}

/* A handler may be in a part that nothing jumps to. */
static int visit_call(struct sweep *sweep, const struct instruction *call)
{
	struct code *code = sweep->code;
	u64 pad = unwind_landing_pad(code->image, &code->unwind, call->address);

	if (!pad)
		return 0;
	return hashmap_put(&sweep->targets, pad, sweep) ?:
		       add_part(sweep, unwind_find_range(&code->unwind, pad));
}

static int visit(struct sweep *sweep, const struct code_range *part,
		 const struct instruction *instruction)
{
	struct code *code = sweep->code;
	bool is_frameless;

	if (instruction->flow == FLOW_RETURN)
		return add_exit(sweep, instruction, false);
	if (instruction->flow == FLOW_CALL)
		return visit_call(sweep, instruction);
	if (instruction->flow != FLOW_JUMP && instruction->flow != FLOW_BRANCH)
		return 0;
	is_frameless = unwind_is_frameless(code->image, &code->unwind, instruction->address);
	if (instruction->target.kind == OPERAND_CONSTANT)
		return visit_direct_jump(sweep, part, instruction, is_frameless);
	return is_frameless || follows_epilogue(sweep) ? visit_computed_jump(sweep, instruction) :
							 add_switch(sweep);
}

static int sweep_part(struct sweep *sweep, const struct code_range *part)
{
	u64 address = part->start;
	int err = 0;

	memset(sweep->recent, 0, sizeof(sweep->recent));
	while (!err && address < part->end) {
		const struct instruction *instruction = code_decode(sweep->code, address);

		if (!instruction)
			return fail(
				ENOTSUP,
				"it is too large, or its instruction at %#llx cannot be decoded",
				address);
		err = visit(sweep, part, instruction);
		memmove(sweep->recent + 1, sweep->recent,
			sizeof(sweep->recent) - sizeof(*sweep->recent));
		sweep->recent[0] = instruction;
		address += instruction->size;
	}
	return err ?: address == part->end ? 0 : fail(ENOTSUP, "it has data among its code");
}

/* A jump into the middle of an instruction would show that the sweep misread something. */
static int check_targets(const struct sweep *sweep, const struct code_range *part)
{
	const struct instruction *instruction;

	for (u64 address = part->start; address < part->end; address += instruction->size) {
		u64 target;

		instruction = code_decode(sweep->code, address);
		target = instruction->target.constant;
		if ((instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH) &&
		    instruction->target.kind == OPERAND_CONSTANT && target >= part->start &&
		    target < part->end && !hashmap_get(&sweep->code->decoded, target))
			return fail(ENOTSUP, "it jumps into the middle of an instruction");
	}
	return 0;
}

static bool is_exit(const struct function_exits *result, u64 address)
{
	for (size_t i = 0; i < result->count; i++)
		if (result->exits[i].address == address)
			return true;
	return false;
}

/*
 * Without a switch, code that nothing leads to shows that what looked like a tail call is a
 * computed goto. An exit that nothing leads to may be data, which a probe would change.
 */
static int check_reached(const struct sweep *sweep, const struct code_range *part)
{
	const struct instruction *instruction;
	bool is_reached = part == sweep->parts[0];

	for (u64 address = part->start; address < part->end; address += instruction->size) {
		instruction = code_decode(sweep->code, address);
		is_reached |= !!hashmap_get(&sweep->targets, address);
		if (!is_reached && sweep->computed_tail_call &&
		    instruction->probe_cost != PROBE_NEVER)
			return fail_ambiguous(sweep->computed_tail_call);
		if (!is_reached && is_exit(sweep->result, address))
			return fail(ENOTSUP, "nothing leads to %#llx, so it may be data", address);
		is_reached &= instruction->flow != FLOW_JUMP && instruction->flow != FLOW_RETURN;
	}
	return 0;
}

/* Generated code, such as an OpenCL kernel, may have only its symbol to say where it ends. */
static int describe_by_symbol(struct code *code, u64 function)
{
	const struct symbol *symbol = image_function_at(code->image, function);
	struct unwind_table *table = &code->unwind;
	size_t at = 0;

	if (!symbol || !symbol->size || unwind_find_range(table, function))
		return 0;
	while (at < table->count && table->ranges[at].start < function)
		at++;
	if (at < table->count && table->ranges[at].start - function < symbol->size)
		return 0;
	if (array_reserve(table->ranges, table->capacity, table->count + 1))
		return -ENOMEM;
	memmove(table->ranges + at + 1, table->ranges + at,
		(table->count++ - at) * sizeof(*table->ranges));
	table->ranges[at] = (struct code_range){ function, function + symbol->size };
	return 0;
}

int find_exits(struct code *code, u64 function, struct function_exits *result)
{
	int err = describe_by_symbol(code, function);
	struct sweep sweep = { code, result, { unwind_find_range(&code->unwind, function) }, 1 };

	if (err)
		return err;
	code_forget(code);
	result->count = 0;
	if (!sweep.parts[0] || sweep.parts[0]->start != function ||
	    !unwind_is_frameless(code->image, &code->unwind, function))
		return fail(ENOTSUP, "the exception tables do not describe it as a function");
	err = find_entry_site(&sweep, function);
	for (size_t i = 0; !err && i < sweep.nr_parts; i++)
		err = sweep_part(&sweep, sweep.parts[i]) ?: check_targets(&sweep, sweep.parts[i]);
	for (size_t i = 0; !err && !sweep.has_switch && i < sweep.nr_parts; i++)
		err = check_reached(&sweep, sweep.parts[i]);
	hashmap_clear(&sweep.targets, NULL);
	return err ?: result->count ? 0 : fail(ENOTSUP, "it never returns");
}
