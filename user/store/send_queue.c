// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/send_queue.h"

#include <stdlib.h>
#include <sys/socket.h>

#include "timeline/format.h"
#include "util/error.h"

struct queued_record {
	struct queued_record *next;
	enum queued_kind kind;
	size_t size;
	size_t sent;
	size_t packet_end; /* of the packet that is being sent */
	u8 data[];
};

int send_queue_add(struct send_queue *queue, enum queued_kind kind, const void *data, size_t size)
{
	struct queued_record *record = malloc(sizeof(*record) + size);

	if (!record)
		return fail_no_memory();
	*record = (struct queued_record){ .kind = kind, .size = size };
	memcpy(record->data, data, size);
	*(queue->first ? &queue->last->next : &queue->first) = record;
	queue->last = record;
	queue->size += size;
	return 0;
}

static void remove_record(struct send_queue *queue, struct queued_record **link)
{
	struct queued_record *record = *link;

	if (record->kind == QUEUED_INFERENCE && record->sent == record->size)
		queue->nr_sent++;
	else if (record->kind == QUEUED_INFERENCE)
		queue->nr_discarded++;
	queue->size -= record->size;
	*link = record->next;
	free(record);
}

/* A Unix socket takes a write as small as one packet whole or not at all, so none is left torn. */
bool send_queue_send(struct send_queue *queue, int fd)
{
	while (queue->first) {
		struct queued_record *record = queue->first;
		const u8 *at = record->data + record->sent;
		ssize_t sent;

		if (record->sent == record->packet_end)
			record->packet_end += PACKET_HEADER_SIZE + get_u32(at + sizeof(u32));
		sent = send(fd, at, record->packet_end - record->sent, MSG_NOSIGNAL);
		if (sent < 0)
			return errno == EAGAIN || errno == EINTR;
		record->sent += sent;
		if (record->sent == record->size)
			remove_record(queue, &queue->first);
	}
	return true;
}

void send_queue_discard_timeline(struct send_queue *queue)
{
	struct queued_record **link = &queue->first;

	while (*link) {
		if ((*link)->kind == QUEUED_CONTROL || (*link)->sent) {
			queue->last = *link;
			link = &(*link)->next;
		} else {
			remove_record(queue, link);
		}
	}
}

void send_queue_clear(struct send_queue *queue)
{
	while (queue->first)
		remove_record(queue, &queue->first);
}
