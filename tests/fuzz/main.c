// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * libFuzzer's entry points. FUZZER names the harness, FUZZ_FILES lists what the ELF harness
 * patches, and FUZZ_SEEDS is a folder to write the seeds to.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/harness.h"
#include "util/error.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const u8 *data, size_t size);
size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t capacity, unsigned int seed);
size_t LLVMFuzzerMutate(u8 *data, size_t size, size_t capacity);

static const struct harness *harness;

static void write_seed(const void *data, size_t size)
{
	static int count;
	char path[4096];
	FILE *file;

	snprintf(path, sizeof(path), "%s/seed-%d", getenv("FUZZ_SEEDS"), count++);
	file = fopen(path, "w");
	require(file && fwrite(data, 1, size, file) == size && !fclose(file));
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	static const struct harness *const all[] = { &capture_harness, &elf_harness,
						     &records_harness, &graph_harness };
	char *files = getenv("FUZZ_FILES"), *path;

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (!strcmp(getenv("FUZZER") ?: "", all[i]->name))
			harness = all[i];
	if (!harness) {
		fputs("set FUZZER to capture, elf, records or graph\n", stderr);
		exit(2);
	}
	notice_divert(ignore_notice);
	while (harness == &elf_harness && (path = strsep(&files, " ")))
		if (*path)
			elf_harness_add_file(path);
	if (getenv("FUZZ_SEEDS"))
		harness->make_seeds(write_seed);
	return 0;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	harness->run(data, size);
	return 0;
}

size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t capacity, unsigned int seed)
{
	if (harness->mutate && seed % 3)
		return harness->mutate(data, size, capacity, seed);
	return LLVMFuzzerMutate(data, size, capacity);
}
