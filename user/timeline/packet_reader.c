// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "timeline/packet_reader.h"

#include <stdlib.h>

#include "timeline/format.h"
#include "timeline/input.h"
#include "util/error.h"

enum {
	PACKET_SIZE_LIMIT = 128 * 1024, /* Arm NN's packets stop at 4096 bytes */
	SNIFF_SIZE = 256,
};

#define RECORD_IT "run the program under 'nnsnoop record'"

struct packet_reader {
	struct input *input;
	bool at_end;
	bool cut;
	u64 offset; /* of buffer[start] */
	size_t start;
	size_t end;
	u8 buffer[2 * PACKET_SIZE_LIMIT];
};

int packet_reader_new(int fd, struct packet_reader **result)
{
	struct packet_reader *reader = calloc(1, sizeof(*reader));

	if (reader)
		reader->input = input_new(fd);
	if (!reader || !reader->input) {
		free(reader);
		return fail_no_memory();
	}
	*result = reader;
	return 0;
}

static int read_more(struct packet_reader *reader)
{
	ssize_t got = input_read(reader->input, reader->buffer + reader->end,
				 sizeof(reader->buffer) - reader->end);

	if (got < 0)
		return (int)got;
	reader->end += got;
	reader->at_end = !got;
	reader->cut = !got && input_was_cut(reader->input);
	return 0;
}

static size_t available(const struct packet_reader *reader)
{
	return reader->end - reader->start;
}

/* Makes @size bytes available, unless the stream ends first. */
static int fill(struct packet_reader *reader, size_t size)
{
	int err = 0;

	while (available(reader) < size && !reader->at_end && !err) {
		memmove(reader->buffer, reader->buffer + reader->start, available(reader));
		reader->end -= reader->start;
		reader->start = 0;
		err = read_more(reader);
	}
	return err;
}

static int refuse_other_file(const u8 *data, size_t size)
{
	static const struct {
		size_t offset;
		const char *magic;
		const char *verdict;
	} kinds[] = {
		{ 0, "PERFILE2", "a perf.data file, not a timeline capture; use 'perf report'" },
		{ 4, "TFL3", "a TensorFlow Lite model, not a timeline capture; " RECORD_IT },
		{ 0, "\177ELF", "a program or library, not a timeline capture; " RECORD_IT },
		{ 8, "EIT4", "a big-endian capture; only little-endian ones are supported" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		size_t length = strlen(kinds[i].magic);

		if (size >= kinds[i].offset + length &&
		    !memcmp(data + kinds[i].offset, kinds[i].magic, length))
			return fail(EBADMSG, "it is %s", kinds[i].verdict);
	}
	if (memmem(data, min(size, SNIFF_SIZE), "\"ArmNN\"", strlen("\"ArmNN\"")))
		return fail(EBADMSG,
			    "it is Arm NN's JSON profile, not a timeline capture; " RECORD_IT);
	return fail(EBADMSG, "it is not a timeline capture; make one with 'nnsnoop record'");
}

/* Every stream opens with a metadata header, whose size may be anything, and the magic. */
static int check_start(struct packet_reader *reader)
{
	u8 expected[PACKET_HEADER_SIZE + sizeof(u32)] = { 0 };
	int err = fill(reader, SNIFF_SIZE);

	if (err)
		return err;
	if (!available(reader) && !reader->cut)
		return fail(ENODATA, "it is empty; make a capture with 'nnsnoop record'");
	memcpy(expected + sizeof(u32), reader->buffer + sizeof(u32), sizeof(u32));
	put_u32(expected + PACKET_HEADER_SIZE, METADATA_MAGIC);
	if (memcmp(reader->buffer, expected, min(available(reader), sizeof(expected))) != 0)
		return refuse_other_file(reader->buffer, available(reader));
	return 0;
}

int packet_reader_next(struct packet_reader *reader, struct packet *packet)
{
	int err = reader->offset ? fill(reader, PACKET_HEADER_SIZE) : check_start(reader);
	size_t size;

	if (err)
		return err;
	if (available(reader) < PACKET_HEADER_SIZE) {
		reader->cut |= available(reader) > 0;
		return 0;
	}
	size = PACKET_HEADER_SIZE + (size_t)get_u32(reader->buffer + reader->start + sizeof(u32));
	if (size > PACKET_SIZE_LIMIT)
		return fail_damaged(reader->offset, "a packet of %zu bytes is over the limit of %d",
				    size, PACKET_SIZE_LIMIT);
	err = fill(reader, size);
	if (err)
		return err;
	packet->cut = available(reader) < size;
	size = min(size, available(reader));
	packet->offset = reader->offset;
	packet->type = get_u32(reader->buffer + reader->start);
	packet->size = size - PACKET_HEADER_SIZE;
	packet->payload = reader->buffer + reader->start + PACKET_HEADER_SIZE;
	reader->cut |= packet->cut;
	reader->start += size;
	reader->offset += size;
	return 1;
}

bool packet_reader_was_cut(const struct packet_reader *reader)
{
	return reader->cut;
}

void packet_reader_free(struct packet_reader *reader)
{
	input_free(reader->input);
	free(reader);
}
