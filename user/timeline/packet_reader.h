/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The lowest layer of reading: splits a plain or gzip stream into packets. */
#ifndef NNSNOOP_TIMELINE_PACKET_READER_H
#define NNSNOOP_TIMELINE_PACKET_READER_H

#include "util/base.h"

struct packet {
	u64 offset; /* of its header, in the uncompressed stream */
	u32 type;
	u32 size;
	const u8 *payload;
	bool cut; /* the stream ends inside it, and @size is what there is */
};

struct packet_reader;

/* @fd stays open. */
int packet_reader_new(int fd, struct packet_reader **result);
/* Returns 1 with a packet that lasts until the next call, 0 at the end, or fails. */
int packet_reader_next(struct packet_reader *reader, struct packet *packet);
/* After the end: whether it came inside a packet, or before the end of the gzip data. */
bool packet_reader_was_cut(const struct packet_reader *reader);
void packet_reader_free(struct packet_reader *reader);

#define fail_damaged(offset, format, ...) \
	fail(EBADMSG, "damaged at offset %llu: " format, (u64)(offset), ##__VA_ARGS__)

#endif
