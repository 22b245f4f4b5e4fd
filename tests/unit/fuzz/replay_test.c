// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Runs each fuzzing harness on its seeds, which hold past findings, and on a few changes to them.
 */
#include "support/unit.h"

#include "support/sample.h"
#include "tests/fuzz/harness.h"

#define ROOM_TO_GROW 256

static const struct harness *harness;
static u32 nr_rounds, nr_seeds, nr_through, nr_changed_through;

/* The copy has the input's exact size, so that the sanitizer sees any read beyond it. */
static bool run_copy(const void *data, size_t size)
{
	u8 *copy = malloc(size);
	bool went_through = harness->run(memcpy(copy, data, size), size);

	free(copy);
	return went_through;
}

static void replay_seed(const void *data, size_t size)
{
	u8 *changed = malloc(size + ROOM_TO_GROW);
	u64 seed = nr_seeds++;

	nr_through += run_copy(data, size);
	for (u32 round = 0; round < nr_rounds; round++) {
		size_t new_size = size;

		memcpy(changed, data, size);
		for (u32 left = 1 + round % 4; left; left--)
			new_size = harness->mutate(changed, new_size, size + ROOM_TO_GROW,
						   sample_random(&seed, UINT32_MAX));
		nr_changed_through += run_copy(changed, new_size);
	}
	free(changed);
}

static void replay(const struct harness *chosen, u32 rounds)
{
	harness = chosen;
	nr_rounds = rounds;
	nr_seeds = nr_through = nr_changed_through = 0;
	harness->make_seeds(replay_seed);
	assert_true(nr_changed_through > 0);
}

static void captures(void **state)
{
	replay(&capture_harness, 4);
	assert_int_equal(nr_through, nr_seeds);
}

static void records(void **state)
{
	replay(&records_harness, 60);
	assert_int_equal(nr_through, nr_seeds);
}

static void graphs(void **state)
{
	replay(&graph_harness, 60);
	assert_int_equal(nr_through, nr_seeds);
}

static void add_subject(const char *name)
{
	char path[4096];

	snprintf(path, sizeof(path), "%s/%s", getenv("NNSNOOP_SUBJECTS") ?: "build/tests/subjects",
		 name);
	elf_harness_add_file(path);
}

/* Some of the functions that the seeds name cannot be traced. */
static void libraries(void **state)
{
	add_subject("standin/gcc-O2/libarmnn.so");
	add_subject("functions/gcc-O2");
	replay(&elf_harness, 12);
	assert_true(nr_through > nr_seeds / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(captures),
		cmocka_unit_test(records),
		cmocka_unit_test(graphs),
		cmocka_unit_test(libraries),
	};

	notice_divert(ignore_notice);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
