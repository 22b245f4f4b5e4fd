// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Drains rings that are built in plain memory. */
#include "support/unit.h"

#include "capture/rings.h"
#include "support/sample.h"

#define NR_RINGS  3
#define RING_SIZE 256
#define MAX_WORDS 6

/* Its time is its place in the stream, and gives its contents. */
struct record {
	struct perf_event_header header;
	u64 time;
	u64 words[MAX_WORDS];
};

static struct {
	struct perf_event_mmap_page control;
	char data[RING_SIZE];
} memory[NR_RINGS];

static struct ring ring_array[NR_RINGS];
static struct record joined;
static struct rings rings = { ring_array, NR_RINGS, RING_SIZE, (u64 *)&joined };
static u64 nr_written, nr_read, nr_wrapped;

static int reset(void **state)
{
	for (int i = 0; i < NR_RINGS; i++) {
		memory[i].control =
			(struct perf_event_mmap_page){ .data_offset = sizeof(memory[i].control) };
		ring_array[i] = (struct ring){ &memory[i].control };
	}
	nr_written = nr_read = nr_wrapped = 0;
	return 0;
}

static struct record make_record(u64 time)
{
	struct record record = { { PERF_RECORD_SAMPLE }, time };

	record.header.size = sizeof(record) - time % (MAX_WORDS + 1) * sizeof(u64);
	for (int i = 0; i < MAX_WORDS; i++)
		record.words[i] = time << 8 | i;
	return record;
}

/* As the kernel does, writes nothing if the reader has left no room. */
static void write_next(u32 cpu)
{
	struct perf_event_mmap_page *control = &memory[cpu].control;
	struct record record = make_record(nr_written);

	if (control->data_head + record.header.size - control->data_tail > RING_SIZE)
		return;
	nr_wrapped += control->data_head % RING_SIZE + record.header.size > RING_SIZE;
	for (size_t i = 0; i < record.header.size; i++)
		memory[cpu].data[control->data_head++ % RING_SIZE] = ((char *)&record)[i];
	nr_written++;
}

static int check_next(const struct perf_event_header *record, void *context)
{
	struct record expected = make_record(nr_read++);

	assert_memory_equal(record, &expected, expected.header.size);
	return 0;
}

static int drain(ring_handler handle)
{
	return rings_drain(&rings, offsetof(struct record, time), handle, NULL);
}

static void records_come_whole_and_in_order_of_time(void **state)
{
	u64 seed = 1;

	for (int round = 0; round < 500; round++) {
		for (u32 count = sample_random(&seed, 30); count; count--)
			write_next(sample_random(&seed, NR_RINGS));
		assert_ok(drain(check_next));
		assert_int_equal(nr_read, nr_written);
		for (int i = 0; i < NR_RINGS; i++)
			assert_int_equal(memory[i].control.data_tail, memory[i].control.data_head);
	}
	assert_true(nr_wrapped > 100);
}

static int check_and_write(const struct perf_event_header *record, void *context)
{
	assert_true(nr_read < 2);
	write_next(nr_read);
	return check_next(record, context);
}

static void a_busy_writer_cannot_prolong_a_drain(void **state)
{
	write_next(1);
	write_next(0);
	assert_ok(drain(check_and_write));
	assert_int_equal(nr_read, 2);
	assert_ok(drain(check_next));
	assert_int_equal(nr_read, 4);
}

static int check_and_fail(const struct perf_event_header *record, void *context)
{
	check_next(record, context);
	return -ENOSPC;
}

static void a_failure_stops_the_drain(void **state)
{
	write_next(2);
	write_next(2);
	assert_int_equal(drain(check_and_fail), -ENOSPC);
	assert_int_equal(nr_read, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(records_come_whole_and_in_order_of_time, reset),
		cmocka_unit_test_setup(a_busy_writer_cannot_prolong_a_drain, reset),
		cmocka_unit_test_setup(a_failure_stops_the_drain, reset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
