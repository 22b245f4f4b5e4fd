/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What the exception tables say about code. They survive stripping, and cover local functions
 * and the cold parts that compilers split off.
 */
#ifndef NNSNOOP_BINARY_UNWIND_H
#define NNSNOOP_BINARY_UNWIND_H

#include "binary/image.h"

struct code_range {
	u64 start;
	u64 end;
	u64 call_sites;	 /* address of the table that names its landing pads, or 0 */
	const u8 *rules; /* its call frame instructions */
	u32 rules_size, code_unit;
};

struct unwind_table {
	struct code_range *ranges; /* by address */
	size_t count, capacity;
};

int unwind_table_read(struct image *image, struct unwind_table *table);
void unwind_table_release(struct unwind_table *table);
const struct code_range *unwind_find_range(const struct unwind_table *table, u64 address);
/* Whether the stack pointer at @address is certainly as it was on entry to a function. */
bool unwind_is_frameless(struct image *image, const struct unwind_table *table, u64 address);
/* Where an exception out of the call at @address lands in the same frame; 0 if it passes by. */
u64 unwind_landing_pad(struct image *image, const struct unwind_table *table, u64 address);

#endif
