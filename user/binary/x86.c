// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <capstone/capstone.h>

#include "binary/instruction.h"
#include "util/error.h"

enum {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	R8,
	R9,
	R10,
	R11
};

#define NUMBERED(n)                                                             \
	{                                                                       \
		X86_REG_R##n, X86_REG_R##n##D, X86_REG_R##n##W, X86_REG_R##n##B \
	}

/* Each register by width: 8, 4, 2 and 1 bytes, then its second byte. */
static const x86_reg registers[16][5] = {
	{ X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH },
	{ X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH },
	{ X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH },
	{ X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH },
	{ X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL },
	{ X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL },
	{ X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL },
	{ X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL },
	NUMBERED(8),
	NUMBERED(9),
	NUMBERED(10),
	NUMBERED(11),
	NUMBERED(12),
	NUMBERED(13),
	NUMBERED(14),
	NUMBERED(15),
};

#define CONDITIONAL(suffix)                                                  \
	{                                                                    \
		X86_INS_J##suffix, X86_INS_SET##suffix, X86_INS_CMOV##suffix \
	}

/* The jump, set and move for each enum condition. */
static const x86_insn conditionals[COND_UNKNOWN][3] = {
	CONDITIONAL(E),	 CONDITIONAL(NE), CONDITIONAL(AE), CONDITIONAL(B),  CONDITIONAL(S),
	CONDITIONAL(NS), CONDITIONAL(O),  CONDITIONAL(NO), CONDITIONAL(A),  CONDITIONAL(BE),
	CONDITIONAL(GE), CONDITIONAL(L),  CONDITIONAL(G),  CONDITIONAL(LE),
};

static const struct {
	x86_insn id;
	enum opcode opcode;
	bool discards_result;
} arithmetic[] = {
	{ X86_INS_ADD, OP_ADD },
	{ X86_INS_SUB, OP_SUBTRACT },
	{ X86_INS_CMP, OP_SUBTRACT, true },
	{ X86_INS_AND, OP_AND },
	{ X86_INS_TEST, OP_AND, true },
	{ X86_INS_OR, OP_OR },
	{ X86_INS_XOR, OP_XOR },
	{ X86_INS_IMUL, OP_MULTIPLY },
	{ X86_INS_SHL, OP_SHIFT_LEFT },
	{ X86_INS_SHR, OP_SHIFT_RIGHT },
	{ X86_INS_SAR, OP_SHIFT_RIGHT_SIGNED },
};

/* The size is 0 for a second byte such as ah. */
static struct register_use find_register(unsigned int name)
{
	for (u8 number = 0; name && number < ARRAY_SIZE(registers); number++)
		for (int width = 0; width < 5; width++)
			if (registers[number][width] == name)
				return (struct register_use){ number, 8 >> width };
	return (struct register_use){ REGISTER_NONE };
}

static struct operand convert_memory(const cs_insn *decoded, const cs_x86_op *from)
{
	struct register_use base = find_register(from->mem.base);
	struct operand memory = memory_operand(base.number, from->mem.disp, from->size);

	memory.reg = find_register(from->mem.index);
	memory.reg.shift = __builtin_ctz(from->mem.scale | 8);
	if (from->mem.base == X86_REG_RIP)
		memory.constant += decoded->address + decoded->size;
	else if (from->mem.base && base.size != 8)
		memory.kind = OPERAND_UNKNOWN;
	if (from->mem.segment == X86_REG_FS || from->mem.segment == X86_REG_GS ||
	    (from->mem.index && memory.reg.size != 8))
		memory.kind = OPERAND_UNKNOWN;
	return memory;
}

static struct operand convert(const cs_insn *decoded, int index)
{
	const cs_x86_op *from = &decoded->detail->x86.operands[index];
	struct register_use reg;

	if (index < 0 || index >= decoded->detail->x86.op_count)
		return (struct operand){ 0 };
	if (from->type == X86_OP_IMM)
		return constant_operand(from->imm);
	if (from->type == X86_OP_MEM)
		return convert_memory(decoded, from);
	reg = find_register(from->reg);
	return reg.size ? register_operand(reg.number, reg.size) : (struct operand){ 0 };
}

static bool restate_arithmetic(const cs_insn *decoded, struct instruction *instruction)
{
	int count = decoded->detail->x86.op_count;
	struct operand result = convert(decoded, 0);

	for (size_t i = 0; count > 1 && i < ARRAY_SIZE(arithmetic); i++) {
		if (arithmetic[i].id != decoded->id)
			continue;
		if (arithmetic[i].discards_result)
			result.kind = OPERAND_UNKNOWN;
		add_operation(instruction, arithmetic[i].opcode, result,
			      convert(decoded, count - 2), convert(decoded, count - 1))
			->sets_flags = true;
		return true;
	}
	return false;
}

static bool restate_conditional(const cs_insn *decoded, struct instruction *instruction)
{
	struct operand first = convert(decoded, 0);

	for (int condition = 0; condition < COND_UNKNOWN; condition++) {
		if (decoded->id == conditionals[condition][1])
			add_operation(instruction, OP_SELECT, first, constant_operand(1),
				      constant_operand(0));
		else if (decoded->id == conditionals[condition][2])
			add_operation(instruction, OP_SELECT, first, convert(decoded, 1), first);
		else if (decoded->id != conditionals[condition][0])
			continue;
		instruction->condition = condition;
		return true;
	}
	return false;
}

static void add_pop(struct instruction *instruction, struct operand to)
{
	struct operand stack = register_operand(RSP, 8);

	add_move(instruction, to, memory_operand(RSP, 0, 8));
	add_operation(instruction, OP_ADD, stack, stack, constant_operand(8));
}

/* Subtracting the bit from zero borrows when it is set, which is how bt reports it. */
static void add_bit_test(struct instruction *instruction, struct operand bits,
			 struct operand number)
{
	struct operand bit = register_operand(REGISTER_SCRATCH, max(bits.size, 4));
	struct operand nowhere = { .size = 8 };

	add_operation(instruction, OP_SHIFT_RIGHT, bit,
		      bits.kind == OPERAND_REGISTER ? bits : nowhere, number);
	add_operation(instruction, OP_AND, bit, bit, constant_operand(1));
	add_operation(instruction, OP_SUBTRACT, nowhere, constant_operand(0), bit)->sets_flags =
		true;
}

static bool restate(const cs_insn *decoded, struct instruction *instruction)
{
	struct operand first = convert(decoded, 0), second = convert(decoded, 1);
	struct operand stack = register_operand(RSP, 8);

	switch (decoded->id) {
	case X86_INS_NOP:
	case X86_INS_ENDBR64:
	case X86_INS_JMP:
	case X86_INS_CALL:
	case X86_INS_RET:
		return true;
	case X86_INS_CDQE:
		first = register_operand(RAX, 8);
		second = register_operand(RAX, 4);
		/* fallthrough */
	case X86_INS_MOVSX:
	case X86_INS_MOVSXD:
		second.is_signed = true;
		second.reg.is_signed = second.kind == OPERAND_REGISTER;
		/* fallthrough */
	case X86_INS_MOV:
	case X86_INS_MOVABS:
	case X86_INS_MOVZX:
		add_move(instruction, first, second);
		return true;
	case X86_INS_LEA:
		add_operation(instruction, OP_ADDRESS, first, second, (struct operand){ 0 });
		return true;
	case X86_INS_PUSH:
		add_move(instruction, memory_operand(RSP, -8, 8), first);
		add_operation(instruction, OP_SUBTRACT, stack, stack, constant_operand(8));
		return true;
	case X86_INS_POP:
		add_pop(instruction, first);
		return true;
	case X86_INS_LEAVE:
		add_move(instruction, stack, register_operand(RBP, 8));
		add_pop(instruction, register_operand(RBP, 8));
		return true;
	case X86_INS_BT:
		add_bit_test(instruction, first, second);
		return true;
	case X86_INS_INC:
	case X86_INS_DEC:
		instruction->clobbers_flags = true;
		add_operation(instruction, decoded->id == X86_INS_INC ? OP_ADD : OP_SUBTRACT, first,
			      first, constant_operand(1));
		return true;
	default:
		return restate_arithmetic(decoded, instruction) ||
		       restate_conditional(decoded, instruction);
	}
}

static void clobber_register(struct instruction *instruction, unsigned int name)
{
	u8 number = find_register(name).number;

	if (number != REGISTER_NONE)
		instruction->clobbered_registers |= 1ULL << number;
}

/* Capstone's lists of what is written have gaps, so the first operand always counts. */
static void clobber(csh capstone, const cs_insn *decoded, struct instruction *instruction)
{
	const cs_x86_op *first = &decoded->detail->x86.operands[0];
	u8 nr_read, nr_written;
	cs_regs read, written;

	if (cs_regs_access(capstone, decoded, read, &nr_read, written, &nr_written) == CS_ERR_OK)
		for (u8 i = 0; i < nr_written; i++)
			clobber_register(instruction, written[i]);
	if (decoded->detail->x86.op_count && first->type == X86_OP_REG)
		clobber_register(instruction, first->reg);
	instruction->clobbers_flags = true;
	add_move(instruction, convert(decoded, 0), (struct operand){ 0 });
}

static enum flow classify_flow(csh capstone, const cs_insn *decoded)
{
	switch (decoded->id) {
	case X86_INS_JMP:
		return FLOW_JUMP;
	case X86_INS_CALL:
		return FLOW_CALL;
	case X86_INS_RET:
		return FLOW_RETURN;
	case X86_INS_UD2:
	case X86_INS_HLT:
	case X86_INS_INT3:
		return FLOW_TRAP;
	default:
		return cs_insn_group(capstone, decoded, X86_GRP_BRANCH_RELATIVE) ||
				       cs_insn_group(capstone, decoded, CS_GRP_JUMP) ?
			       FLOW_BRANCH :
			       FLOW_NEXT;
	}
}

/*
 * Only plain forms of plain instructions are probed. The kernel's stand-in for a call leaves a
 * shadow stack out of step, and endbr64 has to stay where an indirect branch lands.
 */
static enum probe_cost classify_cost(const cs_insn *decoded, const struct instruction *instruction,
				     bool is_restated)
{
	const u8 *code = decoded->bytes, *prefixes = decoded->detail->x86.prefix;
	bool is_push = (code[code[0] == 0x41] & 0xf8) == 0x50;
	bool is_jump = (code[0] & 0xf0) == 0x70 || code[0] == 0xeb || code[0] == 0xe9 ||
		       (code[0] == 0x0f && (code[1] & 0xf0) == 0x80);

	if (is_push || is_jump)
		return PROBE_EMULATED;
	if (code[0] == 0xc3 || (code[0] == 0xf3 && code[1] == 0xc3) ||
	    (instruction->flow == FLOW_JUMP && code[(code[0] & 0xf0) == 0x40] == 0xff))
		return PROBE_STEPPED;
	if (!is_restated || instruction->flow != FLOW_NEXT || !instruction->nr_operations ||
	    prefixes[0] || prefixes[1] || prefixes[3])
		return PROBE_NEVER;
	return PROBE_STEPPED;
}

static bool writes_second_byte(const cs_insn *decoded)
{
	const cs_x86_op *first = &decoded->detail->x86.operands[0];

	return decoded->detail->x86.op_count && first->type == X86_OP_REG &&
	       !find_register(first->reg).size;
}

static bool x86_decode(size_t capstone, const u8 *code, size_t size,
		       struct instruction *instruction)
{
	bool is_restated;
	cs_insn *decoded;

	if (cs_disasm(capstone, code, size, instruction->address, 1, &decoded) != 1)
		return false;
	instruction->size = decoded->size;
	instruction->flow = classify_flow(capstone, decoded);
	instruction->target = convert(decoded, 0);
	instruction->condition = COND_UNKNOWN;
	is_restated = !writes_second_byte(decoded) && restate(decoded, instruction);
	if (!is_restated)
		clobber(capstone, decoded, instruction);
	instruction->probe_cost = classify_cost(decoded, instruction, is_restated);
	cs_free(decoded, 1);
	return true;
}

static int x86_open(size_t *capstone)
{
	if (cs_open(CS_ARCH_X86, CS_MODE_64, capstone) != CS_ERR_OK)
		return fail(ENOTSUP, "this build of Capstone cannot decode x86-64");
	cs_option(*capstone, CS_OPT_DETAIL, CS_OPT_ON);
	return 0;
}

static const char *const register_names[] = {
	"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
	"r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15",
};

const struct instruction_set x86_instruction_set = {
	.open = x86_open,
	.decode = x86_decode,
	.register_names = register_names,
	.caller_saved = 1 << RAX | 1 << RCX | 1 << RDX | 1 << RSI | 1 << RDI | 1 << R8 | 1 << R9 |
			1 << R10 | 1 << R11,
	.arguments = { RDI, RSI, RDX, RCX, R8, R9 },
	.result = RAX,
	.stack_pointer = RSP,
	.return_address_size = 8,
};
