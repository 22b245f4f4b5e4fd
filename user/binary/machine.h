/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Runs instructions on values that may be only partly known: "16 past whatever is stored 8 bytes
 * into the first argument". Memory outside the stack is taken not to change.
 */
#ifndef NNSNOOP_BINARY_MACHINE_H
#define NNSNOOP_BINARY_MACHINE_H

#include "binary/code.h"

enum term_kind {
	TERM_UNKNOWN,
	TERM_CONSTANT,
	TERM_STACK, /* the stack pointer on entry */
	TERM_ARGUMENT0,
	TERM_ARGUMENT1,
	TERM_LOAD,
	TERM_SYMBOL,
};

/* A term, as an index into the machine's table, plus an offset. Kinds up to TERM_LOAD index it. */
struct value {
	u32 term;
	u64 offset;
};

struct term {
	enum term_kind kind;
	struct value address; /* of a load */
	u8 size;
	struct symbol symbol;
};

#define MAX_STACK_SLOTS 48

struct state {
	struct value registers[NR_REGISTERS];
	struct stack_slot {
		s32 offset;
		u8 size;
		struct value value;
	} slots[MAX_STACK_SLOTS];
	u32 nr_slots;
	u8 flags;
};

struct machine {
	struct code *code;
	/* May decide what a load from outside the stack gives. */
	bool (*load)(struct machine *machine, struct value address, u8 size, struct value *result);
	void *context;
	/* May watch stores. */
	void (*store)(const struct machine *machine, struct value address, struct value value);
	struct term *terms;
	size_t nr_terms, term_capacity;
};

enum verdict {
	VERDICT_FALSE,
	VERDICT_TRUE,
	VERDICT_UNKNOWN,
};

static inline struct value constant_value(u64 number)
{
	return (struct value){ TERM_CONSTANT, number };
}

static inline bool same_value(struct value a, struct value b)
{
	return a.term == b.term && a.offset == b.offset;
}

void machine_release(struct machine *machine);
const struct term *machine_term(const struct machine *machine, struct value value);
/* The value that stands for the @size bytes at @address. */
struct value machine_loaded(struct machine *machine, struct value address, u8 size);
/* If @value is exactly what a load gave, finds where that was from. */
bool machine_source(const struct machine *machine, struct value value, struct value *address);

/* The state on entry to a function. */
void machine_start(const struct machine *machine, struct state *state);
struct value machine_read(struct machine *machine, const struct state *state,
			  const struct operand *operand);
/* Applies everything but the instruction's change of control flow. */
void machine_execute(struct machine *machine, struct state *state,
		     const struct instruction *instruction);
enum verdict machine_condition(struct machine *machine, const struct state *state,
			       const struct instruction *instruction);
/* Applies a call to a function that is not looked into. */
void machine_skip_call(const struct machine *machine, struct state *state, struct value result);

/* state.c. Only the stack is kept: a store to any other @address does nothing. */
struct value state_load(const struct state *state, struct value address, u8 size);
void state_store(struct state *state, struct value address, u8 size, struct value value);
void state_forget_stack(struct state *state, s64 from, s64 to);
/* Keeps in @state only what @other agrees with, and tells whether that changed it. */
bool state_merge(struct state *state, const struct state *other);

#endif
