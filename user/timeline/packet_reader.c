// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "timeline/packet_reader.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "timeline/format.h"
#include "util/error.h"

/* Arm NN's packets stop at 4096 bytes. */
enum {
	PACKET_SIZE_LIMIT = 128 * 1024
};

struct packet_reader {
	gzFile input; /* zlib passes on unchanged what is not gzip */
	bool at_end;
	bool cut;
	u64 offset; /* of buffer[start] */
	size_t start;
	size_t end;
	u8 buffer[2 * PACKET_SIZE_LIMIT];
};

int packet_reader_new(int fd, struct packet_reader **result)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	struct packet_reader *reader;

	if (copy < 0)
		return fail(errno, "%s", strerror(errno));
	reader = calloc(1, sizeof(*reader));
	if (reader)
		reader->input = gzdopen(copy, "rb");
	if (!reader || !reader->input) {
		close(copy);
		free(reader);
		return fail_no_memory();
	}
	*result = reader;
	return 0;
}

static int read_more(struct packet_reader *reader)
{
	int got = gzread(reader->input, reader->buffer + reader->end,
			 sizeof(reader->buffer) - reader->end);
	int status, code = errno;

	if (got > 0) {
		reader->end += got;
		return 0;
	}
	gzerror(reader->input, &status);
	if (status == Z_ERRNO)
		return fail(code, "%s", strerror(code));
	if (status == Z_MEM_ERROR)
		return fail_no_memory();
	if (status != Z_OK && status != Z_BUF_ERROR)
		return fail(EBADMSG, "the gzip data is damaged after %llu uncompressed bytes",
			    reader->offset + reader->end);
	reader->at_end = true;
	reader->cut = status == Z_BUF_ERROR;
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

/* Every stream opens with a metadata header, whose size may be anything, and the magic. */
static int check_start(struct packet_reader *reader)
{
	u8 expected[PACKET_HEADER_SIZE + sizeof(u32)] = { 0 };
	int err = fill(reader, sizeof(expected));

	if (err)
		return err;
	if (!available(reader) && !reader->cut)
		return fail(ENODATA, "it is empty; make a capture with 'nnsnoop record'");
	memcpy(expected + sizeof(u32), reader->buffer + sizeof(u32), sizeof(u32));
	put_u32(expected + PACKET_HEADER_SIZE, METADATA_MAGIC);
	if (memcmp(reader->buffer, expected, min(available(reader), sizeof(expected))) != 0)
		return fail(EBADMSG,
			    "it is not a timeline capture; make one with 'nnsnoop record'");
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
	gzclose(reader->input);
	free(reader);
}
