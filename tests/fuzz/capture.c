// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The input is a byte that picks a command, and then the capture that the command reads. */
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#include "cmd/command.h"
#include "support/sample.h"
#include "tests/fuzz/harness.h"
#include "tests/fuzz/pipeline.h"
#include "timeline/encode.h"
#include "timeline/reader.h"

#define MAX_WORDS    8
#define MAX_MESSAGES 1024

static struct scratch fuzzed, sound;

static const struct use {
	const struct command *command;
	const char *words[MAX_WORDS];
} uses[] = {
	{ &report_command, { "--slowest=3", fuzzed.path } },
	{ &report_command, { "--json", "--slowest=2", fuzzed.path } },
	{ &report_command, { "--csv", fuzzed.path } },
	{ &report_command, { "--by=operator", "--top=1", "--skip=1", fuzzed.path, sound.path } },
	{ &report_command, { "--by=thread", "--from=1ns", "--to=1h", fuzzed.path } },
	{ &report_command, { "--by=block", fuzzed.path } },
	{ &report_command, { "--by=role", "--json", fuzzed.path } },
	{ &diff_command, { "--all", fuzzed.path, fuzzed.path } },
	{ &diff_command, { "--fail-over=5%", sound.path, fuzzed.path } },
	{ &diff_command, { "--by=backend", fuzzed.path, sound.path } },
	{ &export_command, { "--format=chrome", fuzzed.path } },
	{ &export_command, { "--format=dot", fuzzed.path } },
	{ &export_command, { "--format=folded", fuzzed.path } },
	{ &dump_command, { "--check", fuzzed.path } },
	{ &dump_command, { "--tables", fuzzed.path } },
	{ &dump_command, { fuzzed.path } },
};

static void keep_first(const void *data, size_t size)
{
	if (!*sound.path)
		scratch_fill(&sound, data, size);
}

static void make_sound_capture(void)
{
	if (!*sound.path)
		records_make_captures(keep_first);
}

static int run_command(const struct use *use)
{
	char *argv[MAX_WORDS + 2] = { (char *)use->command->name };
	FILE *real_stdout = stdout;
	int argc = 1, status;

	for (; use->words[argc - 1]; argc++)
		argv[argc] = (char *)use->words[argc - 1];
	stdout = fopen("/dev/null", "w");
	optind = 0;
	status = use->command->run(argc, argv);
	fclose(stdout);
	stdout = real_stdout;
	return status;
}

/* These are what every sink may take for granted. */
static int check_network(struct sink *sink, struct network *network)
{
	for (u32 i = 0; i < network->nr_layers; i++)
		for (u32 input = 0; input < network->layers[i].nr_producers; input++)
			require(network->layers[i].producers[input] < i);
	return 0;
}

static int check_inference(struct sink *sink, const struct inference *inference)
{
	require(inference->start_ns <= inference->end_ns);
	for (u32 i = 0; i < inference->nr_executions; i++) {
		const struct execution *execution = &inference->executions[i];

		require(execution->layer < inference->network->nr_layers);
		require(execution->start_ns <= execution->end_ns);
	}
	return 0;
}

static int check_loss(struct sink *sink, const struct loss *loss)
{
	require(loss->start_ns <= loss->end_ns);
	return 0;
}

static bool run(const u8 *data, size_t size)
{
	struct sink promises = { check_network, .inference = check_inference, .loss = check_loss };
	struct read_summary summary;
	int status;

	if (!size)
		return false;
	make_sound_capture();
	scratch_fill(&fuzzed, data + 1, size - 1);
	timeline_read_fd(fuzzed.fd, &promises, &summary);
	status = run_command(&uses[*data % ARRAY_SIZE(uses)]);
	require(status != EXIT_USAGE);
	return status != EXIT_ERROR;
}

struct place {
	u8 *packet, *message;
	size_t size;
};

static struct place places[MAX_MESSAGES];

static size_t message_size(const u8 *at)
{
	static const u8 sizes[] = { 0, ENTITY_SIZE, EVENT_CLASS_SIZE, LINK_SIZE, EVENT_SIZE };

	if (get_u32(at) == MESSAGE_LABEL)
		return LABEL_HEADER_SIZE + ((get_u32(at + 12) + 3ULL) & ~3ULL);
	return get_u32(at) < ARRAY_SIZE(sizes) ? sizes[get_u32(at)] : SIZE_MAX;
}

static size_t find_messages(u8 *packet, const u8 *end)
{
	size_t count = 0;

	while (end - packet > PACKET_HEADER_SIZE &&
	       get_u32(packet + 4) <= end - packet - PACKET_HEADER_SIZE) {
		u8 *at = packet + PACKET_HEADER_SIZE, *next = at + get_u32(packet + 4);

		while (get_u32(packet) == PACKET_MESSAGES && count < MAX_MESSAGES &&
		       next - at >= LABEL_HEADER_SIZE && message_size(at) <= (size_t)(next - at)) {
			places[count] = (struct place){ packet, at, message_size(at) };
			at += places[count++].size;
		}
		packet = next;
	}
	return count;
}

static void put_old_link(FILE *out, u32 type, u64 guid, u64 head, u64 tail)
{
	u8 packet[PACKET_HEADER_SIZE + LINK_SIZE];

	encode_link(encode_packet_header(packet, PACKET_MESSAGES, LINK_SIZE - GUID_WIDTH), type,
		    guid, head, tail, 0);
	fwrite(packet, 1, sizeof(packet) - GUID_WIDTH, out);
}

/* Before 20.08 a class had no name, and a second link gave the first its attribute. */
static void put_old_message(FILE *out, const struct place *place)
{
	const u8 *at = place->message;
	size_t size = place->size - (get_u32(at) == MESSAGE_EVENT_CLASS ? GUID_WIDTH : 0);
	u8 header[PACKET_HEADER_SIZE];
	u64 guid = get_u64(at + 8);

	if (get_u32(at) != MESSAGE_LINK) {
		encode_packet_header(header, PACKET_MESSAGES, size);
		fwrite(header, 1, sizeof(header), out);
		fwrite(at, 1, size, out);
		return;
	}
	put_old_link(out, get_u32(at + 4), guid, get_u64(at + 16), get_u64(at + 24));
	if (get_u32(at + 4) == LINK_LABEL)
		put_old_link(out, LINK_LABEL, ~guid, guid, get_u64(at + 32));
	else if (get_u32(at + 4) == LINK_EXECUTION)
		put_old_link(out, LINK_DATA, ~guid, get_u64(at + 24), get_u64(at + 32));
}

static seed_receiver *receiver;

static void offer_legacy(u8 *seed, size_t size)
{
	size_t count = find_messages(seed + 1, seed + size), old_size;
	u8 *arguments = memmem(seed, size, "Ipppp", sizeof("Ipppp"));
	char *old;
	FILE *out = open_memstream(&old, &old_size);

	require(count && arguments);
	arguments[4] = '\0';
	fwrite(seed, 1, places->packet - seed, out);
	for (size_t i = 0; i < count; i++)
		put_old_message(out, &places[i]);
	fclose(out);
	receiver(old, old_size);
	free(old);
}

static void offer_gzip(u8 *seed, const void *data, size_t size)
{
	z_stream gzip = { (u8 *)data, size, .next_out = seed + 1, .avail_out = size };

	require(deflateInit2(&gzip, 6, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY) == Z_OK);
	require(deflate(&gzip, Z_FINISH) == Z_STREAM_END);
	receiver(seed, 1 + gzip.total_out);
	deflateEnd(&gzip);
}

/* To each command; then as if Arm NN had written it, today and long ago; then compressed. */
static void offer(const void *data, size_t size)
{
	u8 *seed = malloc(1 + size), *software;

	require(seed);
	memcpy(seed + 1, data, size);
	for (*seed = 0; *seed < ARRAY_SIZE(uses); ++*seed)
		receiver(seed, 1 + size);
	software = memmem(seed, size, SOFTWARE_NAME, strlen(SOFTWARE_NAME));
	require(software);
	*software = 'A';
	receiver(seed, 1 + size);
	offer_legacy(seed, 1 + size);
	offer_gzip(seed, data, size);
	free(seed);
}

static void make_seeds(seed_receiver *receive)
{
	struct recording recording;

	/* Now, because the receiver may run a seed while the records harness is busy. */
	make_sound_capture();
	receiver = receive;
	records_make_captures(offer);
	sample_stream(recording_start(&recording), 1);
	recording_finish(&recording);
	offer(recording.data, recording.size);
	free(recording.data);
}

/* A GUID or a time, or some of a label's text. */
static u8 *pick_field(const struct place *place, u64 *seed)
{
	size_t first = get_u32(place->message) == MESSAGE_LINK ? 8 : 4;

	return place->message + first + 8UL * sample_random(seed, (place->size - first) / 8);
}

/* Changes to single bytes seldom leave a GUID that means something, or a packet that adds up. */
static size_t mutate(u8 *data, size_t size, size_t capacity, u64 seed)
{
	size_t count = size ? find_messages(data + 1, data + size) : 0;
	const struct place *to, *from;
	u8 copy[LINK_SIZE];

	if (!count)
		return size;
	to = &places[sample_random(&seed, count)];
	from = &places[sample_random(&seed, count)];
	switch (sample_random(&seed, 6)) {
	case 0:
		*data = sample_random(&seed, ARRAY_SIZE(uses));
		return size;
	case 1:
		put_u32(to->packet + 4, get_u32(to->packet + 4) - to->size);
		memmove(to->message, to->message + to->size, data + size - to->message - to->size);
		return size - to->size;
	case 2:
		if (from->size > min(sizeof(copy), capacity - size))
			return size;
		memcpy(copy, from->message, from->size);
		put_u32(to->packet + 4, get_u32(to->packet + 4) + from->size);
		memmove(to->message + from->size, to->message, data + size - to->message);
		memcpy(to->message, copy, from->size);
		return size + from->size;
	case 3:
		put_u64(pick_field(to, &seed),
			(1ULL << sample_random(&seed, 64)) - sample_random(&seed, 3));
		return size;
	default:
		put_u64(pick_field(to, &seed), get_u64(pick_field(from, &seed)));
		return size;
	}
}

const struct harness capture_harness = { "capture", run, make_seeds, mutate };
