/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a harness offers to libFuzzer, and to the unit suite's replay. */
#ifndef NNSNOOP_TESTS_FUZZ_HARNESS_H
#define NNSNOOP_TESTS_FUZZ_HARNESS_H

#include "util/base.h"

typedef void seed_receiver(const void *data, size_t size);

struct harness {
	const char *name;
	/* Aborts on a finding. Returns whether the input went all the way through the parser. */
	bool (*run)(const u8 *data, size_t size);
	void (*make_seeds)(seed_receiver *receive);
	/* Optional: a change that keeps to the input's structure. Returns the new size. */
	size_t (*mutate)(u8 *data, size_t size, size_t capacity, u64 seed);
};

extern const struct harness capture_harness, elf_harness, records_harness, graph_harness;

/* Adds a file for the ELF harness to patch; it works on a copy. */
void elf_harness_add_file(const char *path);
/* The captures that the seeds of the records harness turn into. */
void records_make_captures(seed_receiver *receive);

_Noreturn void harness_fail(const char *file, int line, const char *condition);
#define require(condition) ((condition) ? (void)0 : harness_fail(__FILE__, __LINE__, #condition))

/* A file in memory, for what takes a descriptor or a path. */
struct scratch {
	int fd;
	char path[32];
};

/* Makes the file on first use. */
void scratch_fill(struct scratch *scratch, const void *data, size_t size);
void ignore_notice(const char *text);

#endif
