// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "binary/code.h"

#include <capstone/capstone.h>
#include <stdlib.h>

#include "binary/capstone_memory.h"
#include "util/error.h"

/* Bounds the memory that a hostile file can make us use. */
#define MAX_DECODED 20000

const struct instruction_set *instruction_set_of(enum architecture architecture)
{
	return architecture == ARCH_X86_64 ? &x86_instruction_set : &arm64_instruction_set;
}

int code_open(struct code *code, struct image *image)
{
	static const char *const stub_sections[] = { ".plt", ".plt.sec", ".plt.got" };

	*code = (struct code){ .image = image,
			       .isa = instruction_set_of(image_architecture(image)) };
	for (size_t i = 0; i < ARRAY_SIZE(stub_sections); i++) {
		size_t size = 0;

		image_section(image, stub_sections[i], &code->stubs[i].start, &size);
		code->stubs[i].end = code->stubs[i].start + size;
	}
	code->memory_failures = memory_failures();
	capstone_guard_memory();
	return code->isa->open(&code->capstone) ?: unwind_table_read(image, &code->unwind);
}

void code_forget(struct code *code)
{
	hashmap_clear(&code->decoded, free);
}

void code_close(struct code *code)
{
	if (code->capstone)
		cs_close(&code->capstone);
	code_forget(code);
	unwind_table_release(&code->unwind);
}

static bool decode(struct code *code, u64 address, struct instruction *instruction)
{
	u8 bytes[MAX_INSTRUCTION_SIZE];
	size_t size = image_read_code(code->image, address, bytes, sizeof(bytes));

	*instruction = (struct instruction){ .address = address };
	return size && code->isa->decode(code->capstone, bytes, size, instruction);
}

const struct instruction *code_decode(struct code *code, u64 address)
{
	struct instruction *instruction = hashmap_get(&code->decoded, address);

	if (instruction || code->decoded.count >= MAX_DECODED ||
	    code->memory_failures != memory_failures())
		return instruction;
	instruction = malloc(sizeof(*instruction));
	if (!instruction)
		error_set_no_memory();
	if (!instruction || !decode(code, address, instruction) ||
	    hashmap_put(&code->decoded, address, instruction)) {
		free(instruction);
		return NULL;
	}
	return instruction;
}

bool code_is_stub(const struct code *code, u64 address)
{
	for (size_t i = 0; i < ARRAY_SIZE(code->stubs); i++)
		if (address >= code->stubs[i].start && address < code->stubs[i].end)
			return true;
	return false;
}

bool code_is_boundary(struct code *code, u64 address)
{
	const struct code_range *range = unwind_find_range(&code->unwind, address);
	const struct instruction *instruction;
	u64 at;

	if (!range)
		return false;
	for (at = range->start; at < address; at += instruction->size) {
		instruction = code_decode(code, at);
		if (!instruction)
			return false;
	}
	return at == address;
}
