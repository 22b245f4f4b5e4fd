// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Control flow comes from the encoding: Capstone 4 predates pointer authentication. */
#include <capstone/capstone.h>
#include <string.h>

#include "binary/instruction.h"
#include "util/error.h"

#define LINK_REGISTER 30
#define STACK_POINTER 31

static const struct {
	arm64_insn id;
	enum opcode opcode;
	bool discards_result;
} arithmetic[] = {
	{ ARM64_INS_ADD, OP_ADD },	   { ARM64_INS_CMN, OP_ADD, true },
	{ ARM64_INS_SUB, OP_SUBTRACT },	   { ARM64_INS_CMP, OP_SUBTRACT, true },
	{ ARM64_INS_AND, OP_AND },	   { ARM64_INS_TST, OP_AND, true },
	{ ARM64_INS_ORR, OP_OR },	   { ARM64_INS_EOR, OP_XOR },
	{ ARM64_INS_MUL, OP_MULTIPLY },	   { ARM64_INS_LSL, OP_SHIFT_LEFT },
	{ ARM64_INS_LSR, OP_SHIFT_RIGHT }, { ARM64_INS_ASR, OP_SHIFT_RIGHT_SIGNED },
	{ ARM64_INS_CSEL, OP_SELECT },
};

/* A size of 0 is that of the register. */
static const struct transfer {
	arm64_insn id;
	bool is_load;
	u8 size;
	bool is_signed;
} transfers[] = {
	{ ARM64_INS_LDR, true },
	{ ARM64_INS_LDUR, true },
	{ ARM64_INS_LDP, true },
	{ ARM64_INS_LDRB, true, 1 },
	{ ARM64_INS_LDURB, true, 1 },
	{ ARM64_INS_LDRH, true, 2 },
	{ ARM64_INS_LDURH, true, 2 },
	{ ARM64_INS_LDRSB, true, 1, true },
	{ ARM64_INS_LDRSH, true, 2, true },
	{ ARM64_INS_LDRSW, true, 4, true },
	{ ARM64_INS_STR },
	{ ARM64_INS_STUR },
	{ ARM64_INS_STP },
	{ ARM64_INS_STRB, false, 1 },
	{ ARM64_INS_STURB, false, 1 },
	{ ARM64_INS_STRH, false, 2 },
	{ ARM64_INS_STURH, false, 2 },
};

static u32 bits(u32 word, int low, int count)
{
	return word >> low & ((1U << count) - 1);
}

static struct operand branch_target(const struct instruction *instruction, u32 word, int low,
				    int count)
{
	u64 sign = 1ULL << (count - 1);

	return constant_operand(instruction->address +
				((bits(word, low, count) ^ sign) - sign) * 4);
}

static void decode_test_branch(u32 word, struct instruction *instruction)
{
	bool one_bit = bits(word, 25, 1);
	u32 high = bits(word, 31, 1);

	instruction->flow = FLOW_BRANCH;
	instruction->target = branch_target(instruction, word, 5, one_bit ? 14 : 19);
	instruction->condition = bits(word, 24, 1) ? COND_NOT_EQUAL : COND_EQUAL;
	instruction->tested = bits(word, 0, 5) == 31 ?
				      constant_operand(0) :
				      register_operand(bits(word, 0, 5), high ? 8 : 4);
	instruction->tested_bits = one_bit ? 1ULL << (high << 5 | bits(word, 19, 5)) : ~0ULL;
}

static void decode_register_branch(u32 word, struct instruction *instruction)
{
	static const enum flow flows[] = { FLOW_JUMP, FLOW_CALL, FLOW_RETURN, FLOW_TRAP };

	instruction->flow = bits(word, 23, 1) ? FLOW_TRAP : flows[bits(word, 21, 2)];
	instruction->target = register_operand(bits(word, 5, 5), 8);
	/* The kernel refuses the forms that authenticate their target, such as retaa. */
	if (bits(word, 11, 1) || instruction->flow == FLOW_TRAP)
		instruction->probe_cost = PROBE_NEVER;
}

static bool decode_control(u32 word, struct instruction *instruction)
{
	instruction->probe_cost = PROBE_EMULATED;
	if (bits(word, 26, 5) == 0x05) { /* b, bl */
		instruction->flow = bits(word, 31, 1) ? FLOW_CALL : FLOW_JUMP;
		instruction->target = branch_target(instruction, word, 0, 26);
	} else if (bits(word, 24, 8) == 0x54) { /* b.cond, and bc.cond with bit 4 */
		instruction->flow = bits(word, 0, 4) < COND_UNKNOWN ? FLOW_BRANCH : FLOW_JUMP;
		instruction->target = branch_target(instruction, word, 5, 19);
		instruction->condition = min(bits(word, 0, 4), COND_UNKNOWN);
		instruction->probe_cost = bits(word, 4, 1) ? PROBE_NEVER : PROBE_EMULATED;
	} else if (bits(word, 26, 5) == 0x0d) { /* cbz, cbnz, tbz, tbnz */
		decode_test_branch(word, instruction);
	} else if (bits(word, 25, 7) == 0x6b) { /* br, blr, ret */
		decode_register_branch(word, instruction);
	} else if ((word & 0xfffff01f) == 0xd503201f) { /* nop, bti, paciasp, autiasp */
		instruction->probe_cost = PROBE_NEVER;
	} else if (bits(word, 16, 16) == 0xdac1 &&
		   bits(word, 0, 5) == LINK_REGISTER) { /* pacia x30 */
		instruction->clobbered_registers = 1ULL << LINK_REGISTER;
		instruction->probe_cost = PROBE_NEVER;
	} else if (bits(word, 21, 11) == 0x6a1 || !bits(word, 16, 16)) { /* brk, udf */
		instruction->flow = FLOW_TRAP;
		instruction->probe_cost = PROBE_NEVER;
	} else {
		return false;
	}
	return true;
}

/* Other registers are unknown, but have a size, so that storing one overwrites the right bytes. */
static struct operand convert_register(unsigned int name)
{
	struct operand other = { .size = name >= ARM64_REG_Q0 && name <= ARM64_REG_Q31 ? 16 :
					 name >= ARM64_REG_S0 && name <= ARM64_REG_S31 ? 4 :
											 8 };

	if (name >= ARM64_REG_X0 && name <= ARM64_REG_X28)
		return register_operand(name - ARM64_REG_X0, 8);
	if (name >= ARM64_REG_W0 && name <= ARM64_REG_W30)
		return register_operand(name - ARM64_REG_W0, 4);
	if (name == ARM64_REG_X29 || name == ARM64_REG_X30)
		return register_operand(name == ARM64_REG_X29 ? 29 : LINK_REGISTER, 8);
	if (name == ARM64_REG_SP)
		return register_operand(STACK_POINTER, 8);
	if (name == ARM64_REG_XZR || name == ARM64_REG_WZR) {
		other = constant_operand(0);
		other.size = name == ARM64_REG_XZR ? 8 : 4;
	}
	return other;
}

static struct operand convert_shifted(unsigned int name, const cs_arm64_op *from)
{
	struct operand operand = convert_register(name);
	s32 amount = from->shift.type ? (s32)from->shift.value : 0;

	if (from->ext) {
		operand.reg.size = 1 << ((from->ext - ARM64_EXT_UXTB) & 3);
		operand.reg.is_signed = from->ext >= ARM64_EXT_SXTB;
	}
	operand.reg.shift = from->shift.type == ARM64_SFT_LSL ? amount : -amount;
	if (from->shift.type == ARM64_SFT_ASR)
		operand.reg.is_signed = true;
	if (from->shift.type == ARM64_SFT_ROR || from->shift.type == ARM64_SFT_MSL)
		operand.kind = OPERAND_UNKNOWN;
	return operand;
}

static struct operand convert(const cs_arm64 *detail, int index)
{
	const cs_arm64_op *from;
	struct operand memory;

	if (index < 0 || index >= detail->op_count)
		return (struct operand){ 0 };
	from = &detail->operands[index];
	if (from->type == ARM64_OP_IMM)
		return constant_operand((u64)from->imm << (from->shift.value & 63));
	if (from->type == ARM64_OP_REG)
		return convert_shifted(from->reg, from);
	if (from->type != ARM64_OP_MEM)
		return (struct operand){ 0 };
	memory = memory_operand(convert_register(from->mem.base).reg.number, from->mem.disp, 0);
	if (convert_register(from->mem.index).kind == OPERAND_REGISTER)
		memory.reg = convert_shifted(from->mem.index, from).reg;
	return memory;
}

static bool restate_transfer(const cs_insn *decoded, const struct transfer *transfer,
			     struct instruction *instruction)
{
	const cs_arm64 *detail = &decoded->detail->arm64;
	int count = decoded->id == ARM64_INS_LDP || decoded->id == ARM64_INS_STP ? 2 : 1;
	struct operand address = register_operand(REGISTER_SCRATCH, 8);
	struct operand memory = convert(detail, count);

	if (memory.kind != OPERAND_MEMORY)
		return false;
	/* Through the scratch register, because the first of a pair may overwrite the base. */
	add_operation(instruction, OP_ADDRESS, address, memory, (struct operand){ 0 });
	for (int i = 0; i < count; i++) {
		struct operand reg = convert(detail, i);
		u8 size = transfer->size ?: reg.size;
		struct operand slot = memory_operand(REGISTER_SCRATCH, (u64)i * size, size);

		slot.is_signed = transfer->is_signed;
		add_move(instruction, transfer->is_load ? reg : slot,
			 transfer->is_load ? slot : reg);
	}
	if (detail->writeback)
		add_operation(instruction, OP_ADD, register_operand(memory.base, 8), address,
			      detail->op_count > count + 1 ? convert(detail, count + 1) :
							     constant_operand(0));
	return true;
}

static bool restate_by_table(const cs_insn *decoded, struct instruction *instruction)
{
	const cs_arm64 *detail = &decoded->detail->arm64;
	struct operand result = convert(detail, 0);

	for (size_t i = 0; i < ARRAY_SIZE(transfers); i++)
		if (transfers[i].id == decoded->id)
			return restate_transfer(decoded, &transfers[i], instruction);
	for (size_t i = 0; i < ARRAY_SIZE(arithmetic); i++) {
		if (arithmetic[i].id != decoded->id)
			continue;
		if (arithmetic[i].discards_result)
			result.kind = OPERAND_UNKNOWN;
		add_operation(instruction, arithmetic[i].opcode, result,
			      convert(detail, detail->op_count - 2),
			      convert(detail, detail->op_count - 1))
			->sets_flags = detail->update_flags || arithmetic[i].discards_result;
		return true;
	}
	return false;
}

static void restate_wide_move(u32 word, struct operand result, struct instruction *instruction)
{
	u32 shift = bits(word, 21, 2) * 16, kind = bits(word, 29, 2);
	u64 value = (u64)bits(word, 5, 16) << shift;

	if (kind != 3) {
		add_move(instruction, result, constant_operand(kind ? value : ~value));
		return;
	}
	add_operation(instruction, OP_AND, result, result, constant_operand(~(0xffffULL << shift)));
	add_operation(instruction, OP_OR, result, result, constant_operand(value));
}

static bool restate(const cs_insn *decoded, u32 word, struct instruction *instruction)
{
	const cs_arm64 *detail = &decoded->detail->arm64;
	struct operand first = convert(detail, 0), second = convert(detail, 1);
	u64 width = convert(detail, 3).constant & 63;

	if (detail->cc >= ARM64_CC_EQ && detail->cc <= ARM64_CC_LE)
		instruction->condition = detail->cc - ARM64_CC_EQ;
	if (bits(word, 23, 6) == 0x25) {
		restate_wide_move(word, first, instruction);
		return true;
	}
	switch (decoded->id) {
	case ARM64_INS_SXTW:
		second.reg.is_signed = true;
		/* fallthrough */
	case ARM64_INS_MOV:
	case ARM64_INS_ADR:
	case ARM64_INS_ADRP:
		add_move(instruction, first, second);
		return true;
	case ARM64_INS_UBFX:
		add_operation(instruction, OP_SHIFT_RIGHT, first, second, convert(detail, 2));
		add_operation(instruction, OP_AND, first, first,
			      constant_operand((1ULL << width) - 1));
		return true;
	case ARM64_INS_UBFIZ:
		add_operation(instruction, OP_AND, first, second,
			      constant_operand((1ULL << width) - 1));
		add_operation(instruction, OP_SHIFT_LEFT, first, first, convert(detail, 2));
		return true;
	case ARM64_INS_CSET:
		add_operation(instruction, OP_SELECT, first, constant_operand(1),
			      constant_operand(0));
		return true;
	default:
		return restate_by_table(decoded, instruction);
	}
}

/* Results go to the field at bit 0. A load or store may also write those at bits 5, 10 and 16. */
static void clobber(u32 word, struct instruction *instruction)
{
	static const int fields[] = { 0, 5, 10, 16 };
	bool is_transfer = bits(word, 27, 1) && !bits(word, 25, 1);

	for (size_t i = 0; i < (is_transfer ? ARRAY_SIZE(fields) : 1); i++)
		instruction->clobbered_registers |= 1ULL << bits(word, fields[i], 5);
	instruction->clobbered_registers &= ~(1ULL << STACK_POINTER);
	instruction->clobbers_flags = true;
	instruction->probe_cost = PROBE_NEVER;
}

static bool arm64_decode(size_t capstone, const u8 *code, size_t size,
			 struct instruction *instruction)
{
	cs_insn *decoded;
	u32 word;

	if (size < sizeof(word) || instruction->address % sizeof(word))
		return false;
	memcpy(&word, code, sizeof(word));
	instruction->size = sizeof(word);
	instruction->condition = COND_UNKNOWN;
	if (decode_control(word, instruction))
		return true;
	if (cs_disasm(capstone, code, sizeof(word), instruction->address, 1, &decoded) != 1) {
		clobber(word, instruction);
		return true;
	}
	if (!restate(decoded, word, instruction))
		clobber(word, instruction);
	else if (decoded->id != ARM64_INS_ADR && decoded->id != ARM64_INS_ADRP)
		instruction->probe_cost = PROBE_STEPPED;
	cs_free(decoded, 1);
	return true;
}

static int arm64_open(size_t *capstone)
{
	if (cs_open(CS_ARCH_ARM64, CS_MODE_ARM, capstone) != CS_ERR_OK)
		return fail(ENOTSUP, "this build of Capstone cannot decode arm64");
	cs_option(*capstone, CS_OPT_DETAIL, CS_OPT_ON);
	return 0;
}

static const char *const register_names[] = {
	"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",	 "x7",	"x8",  "x9",  "x10",
	"x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
	"x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",
};

const struct instruction_set arm64_instruction_set = {
	.open = arm64_open,
	.decode = arm64_decode,
	.register_names = register_names,
	.caller_saved = ((1ULL << 19) - 1) | 1ULL << LINK_REGISTER,
	.link_register = 1ULL << LINK_REGISTER,
	.arguments = { 0, 1, 2, 3, 4, 5 },
	.result = 0,
	.stack_pointer = STACK_POINTER,
};
