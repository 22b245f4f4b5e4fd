// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Capstone 4 uses what it allocates without a check, so a reserve lets it finish the call. */
#include "binary/capstone_memory.h"

#include <capstone/capstone.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"

/* Enough for a handle, its tables and an instruction. Decoding stops after the first failure. */
static max_align_t reserve[(256 << 10) / sizeof(max_align_t)];
static size_t nr_used, nr_blocks;

static bool is_reserved(const void *block)
{
	return (uintptr_t)block - (uintptr_t)reserve < sizeof(reserve);
}

static void *take_reserve(size_t size)
{
	size_t needed = size / sizeof(*reserve) + 1;

	error_set_no_memory();
	if (needed > ARRAY_SIZE(reserve) - nr_used)
		return NULL;
	nr_used += needed;
	nr_blocks++;
	return memset(reserve + nr_used - needed, 0, size);
}

static void *allocate(size_t size)
{
	return malloc(size) ?: take_reserve(size);
}

static void *allocate_zeros(size_t count, size_t size)
{
	return calloc(count, size) ?: take_reserve(count * size);
}

/* This result it does check. */
static void *resize(void *block, size_t size)
{
	void *resized = is_reserved(block) ? NULL : realloc(block, size);

	if (!resized)
		error_set_no_memory();
	return resized;
}

static void release(void *block)
{
	if (!is_reserved(block))
		free(block);
	else if (!--nr_blocks)
		nr_used = 0;
}

void capstone_guard_memory(void)
{
	cs_opt_mem functions = { allocate, allocate_zeros, resize, release, vsnprintf };

	cs_option(0, CS_OPT_MEM, (size_t)&functions);
}
