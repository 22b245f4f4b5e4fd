// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the writer is given comes back from the reader, whole, cut or damaged. */
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/sample.h"
#include "support/transcript.h"
#include "support/unit.h"
#include "timeline/decode.h"
#include "timeline/reader.h"
#include "timeline/writer.h"

static int fd;
static struct read_summary summary;

static int write_packets(struct packet_output *output, const void *data, size_t size)
{
	const u8 *at = data, *end = at + size;

	for (; at < end; at += PACKET_HEADER_SIZE + get_u32(at + 4))
		assert_in_range(get_u32(at + 4), 1, MAX_PACKET_SIZE - PACKET_HEADER_SIZE);
	assert_ptr_equal(at, end);
	assert_int_equal(write(fd, data, size), size);
	return 0;
}

static int flush_nothing(struct packet_output *output)
{
	return 0;
}

static struct timeline_writer *start_writer(void)
{
	static struct packet_output output = { write_packets, flush_nothing };
	struct timeline_writer *writer;

	assert_ok(ftruncate(fd, 0));
	lseek(fd, 0, SEEK_SET);
	assert_ok(timeline_writer_new(&output, 42, "app", &writer));
	return writer;
}

/* Returns the size of the capture. */
static off_t write_capture(void (*source)(struct sink *sink, u64 seed), u64 seed)
{
	struct timeline_writer *writer = start_writer();

	source(timeline_writer_sink(writer), seed);
	timeline_writer_free(writer);
	return lseek(fd, 0, SEEK_CUR);
}

static int read_capture(struct sink *sink)
{
	lseek(fd, 0, SEEK_SET);
	return timeline_read_fd(fd, sink, &summary);
}

static void assert_round_trip(void (*source)(struct sink *sink, u64 seed), u64 seed)
{
	struct transcript sent, received;

	transcript_start(&sent);
	source(&sent.sink, seed);
	write_capture(source, seed);
	transcript_start(&received);
	assert_ok(read_capture(&received.sink));
	assert_string_equal(transcript_finish(&received), transcript_finish(&sent));
	assert_false(summary.cut || summary.stray_links);
	free(sent.text);
	free(received.text);
}

static void random_streams(void **state)
{
	for (u64 seed = 0; seed < 200; seed++)
		assert_round_trip(sample_stream, seed);
}

static void large_network(struct sink *sink, u64 nr_layers)
{
	struct network *network = network_new(1);
	char name[4097] = "";

	memset(name, 'a', sizeof(name) - 1);
	sample_layer(network, name, "Abs");
	for (size_t i = 1; i + 2 < sizeof(name); i += 2)
		memcpy(name + i, "é", sizeof("é"));
	sample_layer(network, name, name);
	while (network->nr_layers < nr_layers) {
		snprintf(name, sizeof(name), "%0999u", network->nr_layers);
		sample_layer(network, name, "Abs");
	}
	assert_ok(sink_call(sink, network, network));
	assert_ok(sink_call(sink, flush));
	network_put(network);
}

static int check_seven_bit(struct visitor *visitor, const struct message *message)
{
	if (message->type == MESSAGE_LABEL)
		for (const char *at = message->label; *at; at++)
			if (*at & 0x80)
				return -EILSEQ;
	return 0;
}

static void long_names_and_many_layers(void **state)
{
	assert_round_trip(large_network, 10000);
	lseek(fd, 0, SEEK_SET);
	assert_ok(
		timeline_decode(fd, &(struct visitor){ .message = check_seven_bit }, &summary.cut));
}

static u32 nr_finished;

static int count_finished(struct sink *sink, const struct inference *inference)
{
	for (u32 i = 0; i < inference->nr_executions; i++)
		assert_true(inference->executions[i].layer < inference->network->nr_layers);
	nr_finished += !inference->unfinished;
	return 0;
}

static void cut_at_every_byte(void **state)
{
	struct sink sink = { .inference = count_finished };
	u32 before = 0, nr_steps = 0, nr_clean = 0;
	off_t whole = write_capture(sample_stream, 3);

	for (off_t size = whole; size > 0; size--) {
		assert_ok(ftruncate(fd, size));
		nr_finished = 0;
		assert_ok(read_capture(&sink));
		assert_int_equal(summary.stray_links, 0);
		nr_clean += !summary.cut;
		if (size < whole)
			assert_in_range(before - nr_finished, 0, 1);
		nr_steps += before > nr_finished;
		before = nr_finished;
	}
	assert_true(nr_steps > 1);
	/* Only a cut between two packets goes unnoticed. */
	assert_in_range(nr_clean, 6, 6 + whole / (MAX_PACKET_SIZE - LINK_SIZE));
}

static void damage_is_refused_or_contained(void **state)
{
	struct sink sink = { .inference = count_finished };
	u32 nr_refused = 0;

	for (u64 round = 0; round < 2000; round++) {
		u64 seed = round;
		off_t size = write_capture(sample_stream, seed);
		u8 byte = sample_random(&seed, 256);

		assert_int_equal(pwrite(fd, &byte, 1, sample_random(&seed, size)), 1);
		error_set("%s", "");
		if (read_capture(&sink)) {
			assert_string_not_equal(error_text(), "");
			nr_refused++;
		}
	}
	assert_true(nr_refused > 0);
}

static void other_files_are_named(void **state)
{
	assert_ok(ftruncate(fd, 0));
	assert_int_equal(read_capture(&(struct sink){ 0 }), -ENODATA);
	assert_int_equal(pwrite(fd, "PERFILE2", 8, 0), 8);
	assert_int_equal(read_capture(&(struct sink){ 0 }), -EBADMSG);
	assert_contains(error_text(), "not a timeline capture");
}

static void abandoned_networks_are_let_go(void **state)
{
	struct timeline_writer *writer = start_writer();
	size_t (*allocated)(void) = dlsym(RTLD_DEFAULT, "__sanitizer_get_current_allocated_bytes");
	size_t before = allocated();

	for (u64 id = 0; id < 5000; id++) {
		struct network *network = network_new(id);

		assert_ok(sink_call(timeline_writer_sink(writer), network, network));
		network_put(network);
	}
	assert_true(allocated() < before + 4096);
	timeline_writer_free(writer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_streams),
		cmocka_unit_test(long_names_and_many_layers),
		cmocka_unit_test(cut_at_every_byte),
		cmocka_unit_test(damage_is_refused_or_contained),
		cmocka_unit_test(other_files_are_named),
		cmocka_unit_test(abandoned_networks_are_let_go),
	};

	fd = memfd_create("capture", 0);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
