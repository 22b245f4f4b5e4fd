// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The reader on streams that the writer would never make. */
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/unit.h"
#include "timeline/entity.h"
#include "timeline/reader.h"
#include "timeline/stream.h"

static int fd;
static struct stream stream;

static int write_packets(struct packet_output *output, const void *data, size_t size)
{
	assert_int_equal(write(fd, data, size), size);
	return 0;
}

static int flush_nothing(struct packet_output *output)
{
	return 0;
}

static u64 add(enum word type, u64 head, enum word role)
{
	u64 entity = stream_entity(&stream);

	stream_type(&stream, entity, type);
	if (role)
		stream_retain(&stream, head, entity, role);
	return entity;
}

/* Appends a stream, and returns its one network. */
static u64 start_stream(void)
{
	static struct packet_output output = { write_packets, flush_nothing };

	memset(&stream, 0, sizeof(stream));
	stream_start(&stream, &output, 42, "app");
	return add(WORD_NETWORK, 0, WORD_NONE);
}

/* Leaves the file empty. */
static int read_back(struct sink sink)
{
	struct read_summary summary;
	int err;

	assert_ok(stream_flush(&stream));
	lseek(fd, 0, SEEK_SET);
	err = timeline_read_fd(fd, &sink, &summary);
	assert_int_equal(summary.stray_links, 0);
	assert_ok(ftruncate(fd, 0));
	lseek(fd, 0, SEEK_SET);
	return err;
}

static u64 nr_networks;

static int check_id(struct sink *sink, struct network *network)
{
	assert_int_equal(network->id, ++nr_networks);
	return 0;
}

static void ids_are_unique_across_streams(void **state)
{
	start_stream();
	assert_ok(stream_flush(&stream));
	start_stream();
	assert_ok(read_back((struct sink){ .network = check_id }));
	assert_int_equal(nr_networks, 2);
}

static size_t allocated_at[5000], nr_inferences;

static int note_memory(struct sink *sink, const struct inference *inference)
{
	size_t (*allocated)(void) = dlsym(RTLD_DEFAULT, "__sanitizer_get_current_allocated_bytes");

	assert_int_equal(inference->nr_executions, 1);
	allocated_at[nr_inferences++] = allocated();
	return 0;
}

static void new_workloads_take_no_more_memory(void **state)
{
	u64 network = start_stream(), layer = add(WORD_LAYER, network, WORD_CHILD);

	for (size_t i = 0; i < ARRAY_SIZE(allocated_at); i++) {
		u64 workload = add(WORD_WORKLOAD, layer, WORD_CHILD);
		u64 inference = add(WORD_INFERENCE, network, WORD_EXECUTION_OF);
		u64 execution = add(WORD_WORKLOAD_EXECUTION, inference, WORD_CHILD);

		stream_retain(&stream, workload, execution, WORD_EXECUTION_OF);
		stream_event(&stream, inference, WORD_START_OF_LIFE, i, 1);
		stream_event(&stream, execution, WORD_START_OF_LIFE, i, 1);
		stream_event(&stream, execution, WORD_END_OF_LIFE, i, 1);
		stream_event(&stream, inference, WORD_END_OF_LIFE, i, 1);
	}
	assert_ok(read_back((struct sink){ .inference = note_memory }));
	assert_int_equal(nr_inferences, ARRAY_SIZE(allocated_at));
	assert_int_equal(allocated_at[nr_inferences - 1], allocated_at[1000]);
}

static void layers_are_limited(void **state)
{
	u64 network = start_stream();

	for (int i = 0; i <= LAYER_LIMIT; i++)
		add(WORD_LAYER, network, WORD_CHILD);
	assert_int_equal(read_back((struct sink){ 0 }), -E2BIG);
	assert_contains(error_text(), "layers are over the limit of 262144");
}

static u32 nr_backwards;

static int check_inference_ends(struct sink *sink, const struct inference *inference)
{
	assert_int_equal(inference->end_ns, 50);
	assert_int_equal(inference->executions[0].end_ns, 60);
	nr_backwards++;
	return 0;
}

static int check_loss_end(struct sink *sink, const struct loss *loss)
{
	assert_int_equal(loss->end_ns, 70);
	nr_backwards++;
	return 0;
}

static void nothing_ends_before_it_starts(void **state)
{
	u64 network = start_stream(), layer = add(WORD_LAYER, network, WORD_CHILD);
	u64 workload = add(WORD_WORKLOAD, layer, WORD_CHILD), loss = add(WORD_LOSS, 0, WORD_NONE);
	u64 inference = add(WORD_INFERENCE, network, WORD_EXECUTION_OF);
	u64 execution = stream_begin_execution(&stream, inference, workload, 60, 1);

	stream_event(&stream, inference, WORD_START_OF_LIFE, 50, 1);
	stream_event(&stream, execution, WORD_UNFINISHED, 1, 1);
	stream_event(&stream, inference, WORD_UNFINISHED, 2, 1);
	stream_event(&stream, loss, WORD_START_OF_LIFE, 70, 0);
	stream_event(&stream, loss, WORD_END_OF_LIFE, 3, 0);
	assert_ok(read_back(
		(struct sink){ .inference = check_inference_ends, .loss = check_loss_end }));
	assert_int_equal(nr_backwards, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ids_are_unique_across_streams),
		cmocka_unit_test(new_workloads_take_no_more_memory),
		cmocka_unit_test(layers_are_limited),
		cmocka_unit_test(nothing_ends_before_it_starts),
	};

	fd = memfd_create("capture", 0);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
