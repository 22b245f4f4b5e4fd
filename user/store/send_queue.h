/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Records that wait for a non-blocking socket. Each is a run of whole packets. */
#ifndef NNSNOOP_STORE_SEND_QUEUE_H
#define NNSNOOP_STORE_SEND_QUEUE_H

#include "util/base.h"

enum queued_kind {
	QUEUED_CONTROL,
	QUEUED_STRUCTURE,
	QUEUED_INFERENCE,
};

struct queued_record;

struct send_queue {
	struct queued_record *first;
	struct queued_record *last;
	size_t size;
	u64 nr_sent; /* inferences, as is the next */
	u64 nr_discarded;
};

int send_queue_add(struct send_queue *queue, enum queued_kind kind, const void *data, size_t size);
/* Sends what @fd takes at once. Returns false if the connection is broken. */
bool send_queue_send(struct send_queue *queue, int fd);
/* Discards the timeline's records, except one of which a part has been sent. */
void send_queue_discard_timeline(struct send_queue *queue);
void send_queue_clear(struct send_queue *queue);

#endif
