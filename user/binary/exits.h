/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Every way out of a function, other than an exception or a longjmp. */
#ifndef NNSNOOP_BINARY_EXITS_H
#define NNSNOOP_BINARY_EXITS_H

#include "binary/code.h"

#define MAX_EXITS 64

/* The stack pointer is the same at the entry and at each exit. */
struct function_exits {
	u64 entry; /* passed once per call, with the arguments still in their registers */
	struct function_exit {
		u64 address;
		bool is_tail_call;
	} exits[MAX_EXITS];
	size_t count;
};

/* Fails with -ENOTSUP, and the reason, unless the answer is certain. */
int find_exits(struct code *code, u64 function, struct function_exits *result);

#endif
