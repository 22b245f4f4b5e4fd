// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "binary/machine.h"

#include <stdlib.h>

#include "util/array.h"

#define MAX_TERMS 4096

enum {
	FLAGS_KNOWN = 1,
	FLAG_ZERO = 2,
	FLAG_NEGATIVE = 4,
	FLAG_BORROW = 8,
	FLAG_OVERFLOW = 16,
};

static const struct value unknown = { TERM_UNKNOWN };

void machine_release(struct machine *machine)
{
	free(machine->terms);
}

const struct term *machine_term(const struct machine *machine, struct value value)
{
	static const struct term fixed[TERM_LOAD] = {
		{ TERM_UNKNOWN },   { TERM_CONSTANT },	{ TERM_STACK },
		{ TERM_ARGUMENT0 }, { TERM_ARGUMENT1 },
	};

	return value.term < TERM_LOAD ? &fixed[value.term] :
					&machine->terms[value.term - TERM_LOAD];
}

static struct value intern(struct machine *machine, struct term term)
{
	size_t i = 0;

	while (i < machine->nr_terms && (!same_value(machine->terms[i].address, term.address) ||
					 machine->terms[i].size != term.size))
		i++;
	if (i == machine->nr_terms) {
		if (i == MAX_TERMS || array_reserve(machine->terms, machine->term_capacity, i + 1))
			return unknown;
		machine->terms[machine->nr_terms++] = term;
	}
	return (struct value){ TERM_LOAD + i };
}

struct value machine_loaded(struct machine *machine, struct value address, u8 size)
{
	return intern(machine, (struct term){ TERM_LOAD, address, size });
}

bool machine_source(const struct machine *machine, struct value value, struct value *address)
{
	const struct term *term = machine_term(machine, value);

	if (term->kind != TERM_LOAD || value.offset)
		return false;
	*address = term->address;
	return true;
}

void machine_start(const struct machine *machine, struct state *state)
{
	const struct instruction_set *isa = machine->code->isa;

	*state = (struct state){ 0 };
	state->registers[isa->stack_pointer].term = TERM_STACK;
	state->registers[isa->arguments[0]].term = TERM_ARGUMENT0;
	state->registers[isa->arguments[1]].term = TERM_ARGUMENT1;
}

static u64 extend(u64 number, u8 size, bool is_signed)
{
	u64 sign;

	if (!size || size >= 8)
		return number;
	sign = 1ULL << (size * 8 - 1);
	number &= sign * 2 - 1;
	return is_signed ? (number ^ sign) - sign : number;
}

static struct value narrow(const struct machine *machine, struct value value, u8 size,
			   bool is_signed)
{
	const struct term *term = machine_term(machine, value);

	if (value.term == TERM_CONSTANT)
		return constant_value(extend(value.offset, size, is_signed));
	if (size >= 8 || (term->kind == TERM_LOAD && term->size <= size && !value.offset))
		return value;
	return unknown;
}

static struct value add(struct value a, struct value b)
{
	if (!a.term || !b.term || (a.term != TERM_CONSTANT && b.term != TERM_CONSTANT))
		return unknown;
	return (struct value){ a.term == TERM_CONSTANT ? b.term : a.term, a.offset + b.offset };
}

static struct value read_register(const struct machine *machine, const struct state *state,
				  const struct register_use *use)
{
	struct value value;

	if (use->number == REGISTER_NONE)
		return constant_value(0);
	value = narrow(machine, state->registers[use->number], use->size, use->is_signed);
	if (!use->shift)
		return value;
	if (value.term != TERM_CONSTANT)
		return unknown;
	if (use->shift > 0)
		return constant_value(value.offset << (use->shift & 63));
	return constant_value(use->is_signed ? (u64)((s64)value.offset >> (-use->shift & 63)) :
					       value.offset >> (-use->shift & 63));
}

static struct value address_of(const struct machine *machine, const struct state *state,
			       const struct operand *memory)
{
	struct register_use base = { memory->base, 8 };

	if (memory->kind != OPERAND_MEMORY)
		return unknown;
	return add(add(read_register(machine, state, &base), constant_value(memory->constant)),
		   read_register(machine, state, &memory->reg));
}

static struct value load_from_file(struct machine *machine, struct value address, u8 size)
{
	struct term term = { TERM_SYMBOL, address, size };
	struct image *image = machine->code->image;
	u64 number = 0;

	if (size == 8 && image_relocation(image, address.offset, &term.symbol) && term.symbol.name)
		return intern(machine, term);
	if (image_read_constant(image, address.offset, &number, size) != size)
		return unknown;
	return constant_value(term.symbol.address ?: number);
}

static struct value load(struct machine *machine, const struct state *state, struct value address,
			 u8 size)
{
	struct value result;

	if (!address.term || !size || size > 8)
		return unknown;
	if (address.term == TERM_CONSTANT)
		return load_from_file(machine, address, size);
	if (address.term != TERM_STACK)
		return machine->load && machine->load(machine, address, size, &result) ?
			       result :
			       machine_loaded(machine, address, size);
	return state_load(state, address, size);
}

struct value machine_read(struct machine *machine, const struct state *state,
			  const struct operand *operand)
{
	switch (operand->kind) {
	case OPERAND_CONSTANT:
		return constant_value(operand->constant);
	case OPERAND_REGISTER:
		return read_register(machine, state, &operand->reg);
	case OPERAND_MEMORY:
		return narrow(
			machine,
			load(machine, state, address_of(machine, state, operand), operand->size),
			operand->size, operand->is_signed);
	default:
		return unknown;
	}
}

static void write_result(const struct machine *machine, struct state *state,
			 const struct operand *to, struct value value)
{
	struct value *reg;

	value = narrow(machine, value, to->size, false);
	if (to->kind == OPERAND_MEMORY && machine->store)
		machine->store(machine, address_of(machine, state, to), value);
	if (to->kind == OPERAND_MEMORY)
		state_store(state, address_of(machine, state, to), to->size, value);
	if (to->kind != OPERAND_REGISTER)
		return;
	reg = &state->registers[to->reg.number];
	/* Writing one or two bytes of an x86 register keeps the others. */
	if (to->size >= 4)
		*reg = value;
	else if (reg->term == TERM_CONSTANT && value.term == TERM_CONSTANT)
		reg->offset += value.offset - extend(reg->offset, to->size, false);
	else
		*reg = unknown;
}

static u64 compute(enum opcode opcode, u64 a, u64 b, u8 size)
{
	u64 count = b & (size == 8 ? 63 : 31);

	switch (opcode) {
	case OP_MULTIPLY:
		return a * b;
	case OP_AND:
		return a & b;
	case OP_OR:
		return a | b;
	case OP_XOR:
		return a ^ b;
	case OP_SHIFT_LEFT:
		return a << count;
	case OP_SHIFT_RIGHT:
		return a >> count;
	default:
		return (s64)extend(a, size, true) >> count;
	}
}

static bool same_register(const struct operand *a, const struct operand *b)
{
	return a->kind == OPERAND_REGISTER && b->kind == OPERAND_REGISTER &&
	       a->reg.number == b->reg.number && !b->reg.shift;
}

static struct value combine(const struct operation *operation, struct value a, struct value b)
{
	if (operation->opcode == OP_ADD)
		return add(a, b);
	if (operation->opcode == OP_SUBTRACT && a.term && a.term == b.term)
		return constant_value(a.offset - b.offset);
	if (operation->opcode == OP_SUBTRACT)
		return b.term == TERM_CONSTANT ? add(a, constant_value(-b.offset)) : unknown;
	if (operation->opcode == OP_XOR && same_register(&operation->left, &operation->right))
		return constant_value(0);
	if (a.term != TERM_CONSTANT || b.term != TERM_CONSTANT)
		return unknown;
	return constant_value(
		compute(operation->opcode, a.offset, b.offset, operation->result.size));
}

/* Only comparisons and bit tests are followed: after an addition the architectures disagree. */
static u8 flags_after(const struct operation *operation, struct value a, struct value b,
		      struct value result)
{
	u8 size = operation->result.size;
	s64 number = (s64)extend(result.offset, size, true);
	u8 flags = FLAGS_KNOWN | (number ? 0 : FLAG_ZERO) | (number < 0 ? FLAG_NEGATIVE : 0);
	bool below = a.term == TERM_CONSTANT ?
			     extend(a.offset, size, false) < extend(b.offset, size, false) :
			     number < 0;
	bool less = (s64)extend(a.offset, size, true) < (s64)extend(b.offset, size, true);

	if (result.term != TERM_CONSTANT)
		return 0;
	if (operation->opcode == OP_SUBTRACT)
		return flags | (below ? FLAG_BORROW : 0) |
		       (less != (number < 0) ? FLAG_OVERFLOW : 0);
	return operation->opcode == OP_AND ? flags : 0;
}

enum verdict machine_condition(struct machine *machine, const struct state *state,
			       const struct instruction *instruction)
{
	bool zero = state->flags & FLAG_ZERO, negative = state->flags & FLAG_NEGATIVE;
	bool borrow = state->flags & FLAG_BORROW, overflow = state->flags & FLAG_OVERFLOW;
	const bool holds[] = {
		zero,
		!borrow,
		negative,
		overflow,
		!borrow && !zero,
		negative == overflow,
		!zero && negative == overflow,
	};
	bool negated = instruction->condition & 1;

	if (instruction->tested_bits) {
		struct value tested = machine_read(machine, state, &instruction->tested);

		if (tested.term != TERM_CONSTANT)
			return VERDICT_UNKNOWN;
		return !(tested.offset & instruction->tested_bits) != negated;
	}
	if (!state->flags || instruction->condition == COND_UNKNOWN)
		return VERDICT_UNKNOWN;
	return holds[instruction->condition / 2] != negated;
}

static struct value evaluate(struct machine *machine, struct state *state,
			     const struct instruction *instruction,
			     const struct operation *operation)
{
	struct value left, right, result;
	enum verdict verdict;

	if (operation->opcode == OP_ADDRESS)
		return address_of(machine, state, &operation->left);
	left = machine_read(machine, state, &operation->left);
	if (operation->opcode == OP_MOVE)
		return left;
	right = machine_read(machine, state, &operation->right);
	if (operation->opcode == OP_SELECT) {
		verdict = machine_condition(machine, state, instruction);
		return verdict == VERDICT_UNKNOWN ? unknown :
		       verdict == VERDICT_TRUE	  ? left :
						    right;
	}
	result = combine(operation, left, right);
	if (operation->sets_flags)
		state->flags = flags_after(operation, left, right, result);
	return result;
}

static void forget_registers(struct state *state, u64 mask)
{
	for (int number = 0; number < NR_REGISTERS; number++)
		if (mask >> number & 1)
			state->registers[number] = unknown;
}

void machine_execute(struct machine *machine, struct state *state,
		     const struct instruction *instruction)
{
	forget_registers(state, instruction->clobbered_registers);
	if (instruction->clobbers_flags)
		state->flags = 0;
	for (u8 i = 0; i < instruction->nr_operations; i++) {
		const struct operation *operation = &instruction->operations[i];

		write_result(machine, state, &operation->result,
			     evaluate(machine, state, instruction, operation));
	}
	state->registers[REGISTER_SCRATCH] = unknown;
}

void machine_skip_call(const struct machine *machine, struct state *state, struct value result)
{
	const struct instruction_set *isa = machine->code->isa;

	/* The callee may write through what it was given. */
	for (size_t i = 0; i < ARRAY_SIZE(isa->arguments); i++) {
		struct value argument = state->registers[isa->arguments[i]];

		if (argument.term == TERM_STACK)
			state_store(state, argument, 8, unknown);
	}
	forget_registers(state, isa->caller_saved);
	state->flags = 0;
	state->registers[isa->result] = result;
}
