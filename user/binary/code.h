/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The machine code of one ELF file, decoded on demand. */
#ifndef NNSNOOP_BINARY_CODE_H
#define NNSNOOP_BINARY_CODE_H

#include "binary/image.h"
#include "binary/instruction.h"
#include "binary/unwind.h"
#include "util/hashmap.h"

struct code {
	u64 memory_failures; /* at the opening; nothing is decoded after another */
	struct image *image;
	const struct instruction_set *isa;
	struct unwind_table unwind;
	struct code_range stubs[3];
	size_t capstone;
	struct hashmap decoded;
};

const struct instruction_set *instruction_set_of(enum architecture architecture);

/* @image stays the caller's. Call code_close() even after a failure. */
int code_open(struct code *code, struct image *image);
void code_close(struct code *code);

/* NULL if the bytes are not understood. The result lasts until code_forget() or code_close(). */
const struct instruction *code_decode(struct code *code, u64 address);
void code_forget(struct code *code);

/* Whether @address is in the linker's table of jumps to imported functions. */
bool code_is_stub(const struct code *code, u64 address);

/*
 * Whether decoding straight on from the start of the enclosing function arrives at @address.
 * The kernel does not check that a probe is on an instruction, and one that is not corrupts it.
 */
bool code_is_boundary(struct code *code, u64 address);

#endif
