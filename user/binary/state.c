// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What is known of the registers and the stack at one instruction. */
#include "binary/machine.h"

struct value state_load(const struct state *state, struct value address, u8 size)
{
	for (u32 i = 0; i < state->nr_slots; i++)
		if (state->slots[i].offset == (s64)address.offset && state->slots[i].size >= size)
			return state->slots[i].value;
	return (struct value){ TERM_UNKNOWN };
}

void state_forget_stack(struct state *state, s64 from, s64 to)
{
	for (u32 i = state->nr_slots; i--;)
		if (state->slots[i].offset < to &&
		    (s64)state->slots[i].offset + state->slots[i].size > from)
			state->slots[i] = state->slots[--state->nr_slots];
}

void state_store(struct state *state, struct value address, u8 size, struct value value)
{
	s32 offset = (s32)address.offset;

	if (address.term != TERM_STACK || offset != (s64)address.offset)
		return;
	state_forget_stack(state, offset, (s64)offset + size);
	if (value.term && size <= 8 && state->nr_slots < MAX_STACK_SLOTS)
		state->slots[state->nr_slots++] = (struct stack_slot){ offset, size, value };
}

static bool has_slot(const struct state *state, const struct stack_slot *slot)
{
	for (u32 i = 0; i < state->nr_slots; i++)
		if (state->slots[i].offset == slot->offset && state->slots[i].size == slot->size)
			return same_value(state->slots[i].value, slot->value);
	return false;
}

bool state_merge(struct state *state, const struct state *other)
{
	bool changed = state->flags && state->flags != other->flags;

	if (changed)
		state->flags = 0;
	for (int number = 0; number < NR_REGISTERS; number++) {
		if (state->registers[number].term &&
		    !same_value(state->registers[number], other->registers[number])) {
			state->registers[number] = (struct value){ TERM_UNKNOWN };
			changed = true;
		}
	}
	for (u32 i = state->nr_slots; i--;) {
		if (!has_slot(other, &state->slots[i])) {
			state->slots[i] = state->slots[--state->nr_slots];
			changed = true;
		}
	}
	return changed;
}
