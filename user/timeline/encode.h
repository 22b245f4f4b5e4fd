/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Encoders. Each writes at @at, where the caller has made room, and returns the end. */
#ifndef NNSNOOP_TIMELINE_ENCODE_H
#define NNSNOOP_TIMELINE_ENCODE_H

#include "timeline/format.h"

u8 *encode_packet_header(u8 *at, enum packet_type type, size_t payload_size);

/* Whole packets, each smaller than MAX_PACKET_SIZE. */
u8 *encode_metadata(u8 *at, u32 pid, const char *process_name);
u8 *encode_counter_directory(u8 *at);
u8 *encode_message_directory(u8 *at);

/* Messages. */
u8 *encode_label(u8 *at, u64 guid, const char *text, size_t length);

static inline u8 *encode_entity(u8 *at, u64 guid)
{
	return put_u64(put_u32(at, MESSAGE_ENTITY), guid);
}

static inline u8 *encode_event_class(u8 *at, u64 guid, u64 name)
{
	return put_u64(put_u64(put_u32(at, MESSAGE_EVENT_CLASS), guid), name);
}

static inline u8 *encode_link(u8 *at, enum link_type type, u64 guid, u64 head, u64 tail,
			      u64 attribute)
{
	at = put_u32(put_u32(at, MESSAGE_LINK), type);
	return put_u64(put_u64(put_u64(put_u64(at, guid), head), tail), attribute);
}

static inline u8 *encode_event(u8 *at, u64 time_ns, u32 tid, u64 guid)
{
	return put_u64(put_u32(put_u64(put_u32(at, MESSAGE_EVENT), time_ns), tid), guid);
}

#endif
