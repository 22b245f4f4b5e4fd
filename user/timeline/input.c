// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Not gzread(), which silently drops a plain stream that follows a compressed one. */
#include "timeline/input.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "util/error.h"

#define GZIP_FIRST_BYTE	 0x1f /* a capture starts with 0 */
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

struct input {
	int fd;
	enum {
		UNDECIDED,
		PLAIN,
		GZIP
	} state;
	u64 offset; /* in the file, of the end of what is in the buffer */
	z_stream inflater;
	u8 buffer[64 * 1024];
};

struct input *input_new(int fd)
{
	struct input *input = calloc(1, sizeof(*input));

	if (!input || inflateInit2(&input->inflater, GZIP_WINDOW_BITS) != Z_OK) {
		free(input);
		return NULL;
	}
	input->fd = fd;
	return input;
}

static ssize_t read_file(struct input *input, u8 *out, size_t size)
{
	ssize_t got = TEMP_FAILURE_RETRY(read(input->fd, out, size));

	if (got < 0)
		return fail(errno, "%s", strerror(errno));
	input->offset += got;
	return got;
}

static ssize_t read_plain(struct input *input, u8 *out, size_t size)
{
	z_stream *pending = &input->inflater;

	if (!pending->avail_in)
		return read_file(input, out, size);
	size = min(size, pending->avail_in);
	memcpy(out, pending->next_in, size);
	pending->next_in += size;
	pending->avail_in -= size;
	return (ssize_t)size;
}

/* Returns 0 if it needs more input, or if a gzip member has ended. */
static ssize_t read_gzip(struct input *input, u8 *out, size_t size)
{
	z_stream *inflater = &input->inflater;
	int status;

	inflater->next_out = out;
	inflater->avail_out = size;
	status = inflate(inflater, Z_NO_FLUSH);
	if (status == Z_MEM_ERROR)
		return fail_no_memory();
	if (status == Z_STREAM_END) {
		input->state = UNDECIDED;
		inflateReset(inflater);
	} else if (status != Z_OK && status != Z_BUF_ERROR) {
		return fail(EBADMSG, "the gzip data is damaged before offset %llu: %s",
			    input->offset - inflater->avail_in, inflater->msg ?: zError(status));
	}
	return inflater->next_out - out;
}

ssize_t input_read(struct input *input, u8 *out, size_t size)
{
	z_stream *pending = &input->inflater;

	while (input->state != PLAIN) {
		ssize_t got = input->state == GZIP ? read_gzip(input, out, size) : 0;

		if (got)
			return got;
		if (!pending->avail_in) {
			got = read_file(input, input->buffer, sizeof(input->buffer));
			if (got <= 0)
				return got;
			pending->next_in = input->buffer;
			pending->avail_in = got;
		}
		if (input->state == UNDECIDED)
			input->state = *pending->next_in == GZIP_FIRST_BYTE ? GZIP : PLAIN;
	}
	return read_plain(input, out, size);
}

bool input_was_cut(const struct input *input)
{
	return input->state == GZIP;
}

void input_free(struct input *input)
{
	inflateEnd(&input->inflater);
	free(input);
}
