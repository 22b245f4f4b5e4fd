/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Constants of the wire format, which is little-endian and unaligned throughout. */
#ifndef NNSNOOP_TIMELINE_FORMAT_H
#define NNSNOOP_TIMELINE_FORMAT_H

#include <endian.h>
#include <string.h>

#include "util/base.h"

/* The first word of a packet's header. The second is the size of its payload. */
enum packet_type {
	PACKET_METADATA = 0x00000000,
	PACKET_COUNTER_DIRECTORY = 0x00020000,
	PACKET_MESSAGE_DIRECTORY = 0x04000000,
	PACKET_MESSAGES = 0x04010000,
};

enum message_type {
	MESSAGE_LABEL,
	MESSAGE_ENTITY,
	MESSAGE_EVENT_CLASS,
	MESSAGE_LINK,
	MESSAGE_EVENT,
	NR_MESSAGE_TYPES,
};

/* Arm NN calls a link a relationship. */
enum link_type {
	LINK_RETENTION,
	LINK_EXECUTION,
	LINK_DATA,
	LINK_LABEL,
};

enum {
	PACKET_HEADER_SIZE = 8,
	MAX_PACKET_SIZE = 4096,

	LABEL_HEADER_SIZE = 16,
	ENTITY_SIZE = 12,
	EVENT_CLASS_SIZE = 20,
	LINK_SIZE = 40,
	EVENT_SIZE = 24,
	MAX_LABEL_LENGTH = MAX_PACKET_SIZE - PACKET_HEADER_SIZE - LABEL_HEADER_SIZE - 1,

	STREAM_VERSION = 4,
	GUID_WIDTH = 8,
	THREAD_ID_WIDTH = 4,

	/* Offsets in the metadata's payload. */
	METADATA_PID = 12,
	METADATA_SOFTWARE = 24,
	METADATA_PROCESS_NAME = 28,
	METADATA_FIXED_SIZE = 40,
};

#define METADATA_MAGIC 0x45495434
/* How the software version of our streams begins. Only their labels are escaped. */
#define SOFTWARE_NAME "nnsnoop"

/* Families 0 and 3, in the top six bits of the type; its low half is always zero. */
static inline bool is_control_or_counter_packet(u32 type)
{
	return (type >> 26 == 0 || type >> 26 == 3) && !(type & 0xffff);
}

/* The bytes that @length characters take, with their NUL and padding. */
static inline size_t padded_size(size_t length)
{
	return (length + 4) & ~(size_t)3;
}

static inline u8 *put_u32(u8 *at, u32 value)
{
	value = htole32(value);
	memcpy(at, &value, sizeof(value));
	return at + sizeof(value);
}

static inline u8 *put_u64(u8 *at, u64 value)
{
	value = htole64(value);
	memcpy(at, &value, sizeof(value));
	return at + sizeof(value);
}

static inline u32 get_u32(const u8 *at)
{
	u32 value;

	memcpy(&value, at, sizeof(value));
	return le32toh(value);
}

static inline u64 get_u64(const u8 *at)
{
	u64 value;

	memcpy(&value, at, sizeof(value));
	return le64toh(value);
}

#endif
