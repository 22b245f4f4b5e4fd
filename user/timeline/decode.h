/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The middle layer of reading: checks the bounds of messages and hands them to a visitor. */
#ifndef NNSNOOP_TIMELINE_DECODE_H
#define NNSNOOP_TIMELINE_DECODE_H

#include "timeline/format.h"
#include "timeline/packet_reader.h"

struct metadata {
	u32 pid;
	const char *software;
	const char *process_name;
};

/* What a stream's message directory says of its messages. */
struct dialect {
	u8 thread_id_width;
	bool legacy; /* before 20.08: links have no attribute, and event classes no name */
};

struct message {
	u64 offset;
	enum message_type type;
	bool legacy; /* its attribute or class name is absent, and reads as 0 */
	u64 guid;
	union {
		const char *label; /* as on the wire */
		u64 class_name;
		struct {
			u32 type;
			u64 head;
			u64 tail;
			u64 attribute;
		} link;
		struct {
			u64 time_ns;
			u64 thread; /* a thread id, or before 20.08 a pthread handle */
		} event;
	};
};

/* Each call returns 0 or fails, and what it is given lasts for the call. */
struct visitor {
	/* Optional: every packet, of whatever type, ahead of its contents. */
	int (*packet)(struct visitor *visitor, const struct packet *packet);
	/* Optional: a stream begins, in which GUIDs start afresh. */
	int (*metadata)(struct visitor *visitor, const struct metadata *metadata);
	/* Optional: a message directory, which may be a repeat. */
	int (*directory)(struct visitor *visitor, const struct dialect *dialect);
	int (*message)(struct visitor *visitor, const struct message *message);
};

/* Reads @fd to its end. If that comes too soon, sets @cut after the last whole message. */
int timeline_decode(int fd, struct visitor *visitor, bool *cut);

#endif
