/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A machine instruction of either architecture, restated as a few simple operations. */
#ifndef NNSNOOP_BINARY_INSTRUCTION_H
#define NNSNOOP_BINARY_INSTRUCTION_H

#include "util/base.h"

/*
 * x86-64 registers are numbered by their encoding (rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8...),
 * arm64's by their name, with sp as 31.
 */
#define REGISTER_SCRATCH 32
#define NR_REGISTERS	 33
#define REGISTER_NONE	 0xff

#define MAX_INSTRUCTION_SIZE 15
#define MAX_OPERATIONS	     4

enum operand_kind {
	OPERAND_UNKNOWN, /* reads as unknown, and ignores writes */
	OPERAND_CONSTANT,
	OPERAND_REGISTER,
	OPERAND_MEMORY,
};

/* A register's low @size bytes, extended to 64 bits, then shifted left (right if negative). */
struct register_use {
	u8 number;
	u8 size;
	bool is_signed;
	s32 shift;
};

struct operand {
	enum operand_kind kind;
	u8 size;	/* bytes of memory, or of the register written */
	bool is_signed; /* memory is sign-extended */
	u8 base;	/* memory is at base + reg + constant */
	struct register_use reg;
	u64 constant;
};

enum opcode {
	OP_MOVE,
	OP_ADDRESS, /* where the memory operand is */
	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_AND,
	OP_OR,
	OP_XOR,
	OP_SHIFT_LEFT,
	OP_SHIFT_RIGHT,
	OP_SHIFT_RIGHT_SIGNED,
	OP_SELECT, /* left if the instruction's condition holds, else right */
};

/* In pairs: flipping the low bit negates one. */
enum condition {
	COND_EQUAL,
	COND_NOT_EQUAL,
	COND_ABOVE_EQUAL,
	COND_BELOW,
	COND_NEGATIVE,
	COND_NOT_NEGATIVE,
	COND_OVERFLOW,
	COND_NO_OVERFLOW,
	COND_ABOVE,
	COND_BELOW_EQUAL,
	COND_GREATER_EQUAL,
	COND_LESS,
	COND_GREATER,
	COND_LESS_EQUAL,
	COND_UNKNOWN,
};

struct operation {
	enum opcode opcode;
	struct operand result, left, right;
	bool sets_flags;
};

enum flow {
	FLOW_NEXT,
	FLOW_JUMP,
	FLOW_BRANCH,
	FLOW_CALL,
	FLOW_RETURN,
	FLOW_TRAP,
};

enum probe_cost {
	PROBE_NEVER,   /* a probe here could change what the program does */
	PROBE_STEPPED, /* the kernel single-steps it: two traps */
	PROBE_EMULATED,
};

struct instruction {
	u64 address;
	u8 size;
	enum flow flow;
	enum probe_cost probe_cost;
	struct operand target;
	enum condition condition;
	/* If @tested_bits is not 0, a branch compares those bits of @tested with zero. */
	struct operand tested;
	u64 tested_bits;
	/* Applied first: what an instruction that is not restated here may change. */
	u64 clobbered_registers;
	bool clobbers_flags;
	u8 nr_operations;
	struct operation operations[MAX_OPERATIONS];
};

static inline struct operand constant_operand(u64 value)
{
	return (struct operand){ .kind = OPERAND_CONSTANT, .size = 8, .constant = value };
}

static inline struct operand register_operand(u8 number, u8 size)
{
	return (struct operand){ .kind = OPERAND_REGISTER, .size = size, .reg = { number, size } };
}

static inline struct operand memory_operand(u8 base, u64 offset, u8 size)
{
	return (struct operand){ .kind = OPERAND_MEMORY,
				 .size = size,
				 .base = base,
				 .reg.number = REGISTER_NONE,
				 .constant = offset };
}

static inline struct operation *add_operation(struct instruction *instruction, enum opcode opcode,
					      struct operand result, struct operand left,
					      struct operand right)
{
	struct operation *operation = &instruction->operations[instruction->nr_operations++];

	*operation = (struct operation){ opcode, result, left, right };
	return operation;
}

static inline void add_move(struct instruction *instruction, struct operand to, struct operand from)
{
	add_operation(instruction, OP_MOVE, to, from, (struct operand){ 0 });
}

/* An architecture's decoder and calling convention. */
struct instruction_set {
	int (*open)(size_t *capstone);
	/* Fills in @instruction, which has its address; false if the bytes are not understood. */
	bool (*decode)(size_t capstone, const u8 *code, size_t size,
		       struct instruction *instruction);
	const char *const *register_names;
	u64 caller_saved;
	u64 link_register; /* as a mask; 0 if there is none */
	u8 arguments[6];
	u8 result;
	u8 stack_pointer;
	u8 return_address_size; /* what a call pushes */
};

extern const struct instruction_set x86_instruction_set;
extern const struct instruction_set arm64_instruction_set;

#endif
