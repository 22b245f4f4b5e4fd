// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/gatord_link.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "timeline/encode.h"
#include "util/error.h"
#include "util/units.h"

#define RETRY_NS	   (200 * NSEC_PER_MSEC)
#define FINISH_NS	   NSEC_PER_SEC
#define FINISH_POLL_MS	   50
#define SOCKET_BUFFER_SIZE (512 * 1024)
#define LAST_RECORD_ROOM   (256 * 1024 * 1024)

enum request {
	REQUEST_ACKNOWLEDGED = 0x00010000,
	REQUEST_COUNTER_DIRECTORY = 0x00030000,
	REQUEST_COUNTER_SELECTION = 0x00040000,
	REQUEST_ACTIVATE = 0x00060000,
	REQUEST_DEACTIVATE = 0x00070000,
};

static void complain(struct gatord_link *link, const char *text)
{
	if (strcmp(link->complaint, text) != 0)
		notice("%s", text);
	snprintf(link->complaint, sizeof(link->complaint), "%s", text);
}

void gatord_link_close(struct gatord_link *link)
{
	if (link->fd >= 0)
		close(link->fd);
	link->fd = -1;
	link->activation = 0;
	link->input_size = 0;
	send_queue_clear(&link->queue);
}

static int hang_up(struct gatord_link *link, const char *why)
{
	complain(link, why);
	gatord_link_close(link);
	link->next_attempt_ns = monotonic_ns() + RETRY_NS;
	return 0;
}

/* An abstract name has no permissions: any user may have bound it. */
static bool is_trusted(uid_t uid)
{
	u64 caller;

	return !uid || (!parse_count(getenv("SUDO_UID") ?: "", &caller) && caller == uid);
}

static void set_buffer(int fd, int size)
{
	if (setsockopt(fd, SOL_SOCKET, SO_SNDBUFFORCE, &size, sizeof(size)))
		setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof(size));
}

static int send_control(struct gatord_link *link, const u8 *packet, const u8 *end)
{
	return send_queue_add(&link->queue, QUEUED_CONTROL, packet, end - packet);
}

static int try_to_connect(struct gatord_link *link)
{
	/* The padding is part of the name. */
	static const struct sockaddr_un address = { AF_UNIX, "\0gatord_namespace" };
	char text[sizeof(link->complaint)];
	u8 packet[MAX_PACKET_SIZE];
	struct ucred peer;
	socklen_t size = sizeof(peer);

	link->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (link->fd < 0 || connect(link->fd, (const struct sockaddr *)&address, sizeof(address)) ||
	    getsockopt(link->fd, SOL_SOCKET, SO_PEERCRED, &peer, &size)) {
		snprintf(text, sizeof(text), "waiting for gatord in this network namespace: %s",
			 strerror(errno));
		return hang_up(link, text);
	}
	if (!is_trusted(peer.uid)) {
		snprintf(text, sizeof(text),
			 "sending nothing: gatord's socket belongs to user %u; "
			 "run gatord as root or as the user who called sudo",
			 peer.uid);
		return hang_up(link, text);
	}
	set_buffer(link->fd, SOCKET_BUFFER_SIZE);
	return send_control(link, packet, encode_metadata(packet, getpid(), "nnsnoop"));
}

/* The answer has the period that was asked for, and none of the counters. */
static int select_no_counters(struct gatord_link *link, const u8 *payload, size_t size)
{
	u8 packet[PACKET_HEADER_SIZE + sizeof(u32)];
	u8 *at = put_u32(put_u32(packet, REQUEST_COUNTER_SELECTION), sizeof(u32));

	return send_control(link, packet, put_u32(at, size >= sizeof(u32) ? get_u32(payload) : 0));
}

static int answer(struct gatord_link *link, u32 request, const u8 *payload, size_t size)
{
	u8 packet[MAX_PACKET_SIZE];

	switch (request) {
	case REQUEST_ACKNOWLEDGED:
		*link->complaint = '\0';
		notice("connected to gatord");
		return send_control(link, packet, encode_counter_directory(packet));
	case REQUEST_COUNTER_DIRECTORY:
		return send_control(link, packet, encode_counter_directory(packet));
	case REQUEST_COUNTER_SELECTION:
		return select_no_counters(link, payload, size);
	case REQUEST_ACTIVATE:
	case REQUEST_DEACTIVATE:
		/* What is left of one capture must not open the next. */
		send_queue_discard_timeline(&link->queue);
		link->activation = request == REQUEST_ACTIVATE ? ++link->nr_activations : 0;
		notice("gatord %s a capture", link->activation ? "started" : "stopped");
		return 0;
	default:
		return 0;
	}
}

static int receive(struct gatord_link *link)
{
	u8 *input = link->input;
	ssize_t got =
		recv(link->fd, input + link->input_size, sizeof(link->input) - link->input_size, 0);
	int err = 0;

	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		return 0;
	if (got <= 0)
		return hang_up(link, "gatord went away; reconnecting");
	link->input_size += got;
	while (!err && link->input_size >= PACKET_HEADER_SIZE) {
		size_t size = get_u32(input + sizeof(u32));

		if (size > sizeof(link->input) - PACKET_HEADER_SIZE)
			return hang_up(link, "gatord sent an oversized packet; reconnecting");
		if (link->input_size < PACKET_HEADER_SIZE + size)
			break;
		err = answer(link, get_u32(input), input + PACKET_HEADER_SIZE, size);
		link->input_size -= PACKET_HEADER_SIZE + size;
		memmove(input, input + PACKET_HEADER_SIZE + size, link->input_size);
	}
	return err;
}

int gatord_link_serve(struct gatord_link *link)
{
	int err = 0;

	if (link->fd < 0 && monotonic_ns() >= link->next_attempt_ns)
		err = try_to_connect(link);
	else if (link->fd >= 0 && link->queue.size < 2 * GATORD_QUEUE_SIZE)
		err = receive(link);
	if (!err && link->fd >= 0 && !send_queue_send(&link->queue, link->fd))
		return hang_up(link, "gatord went away; reconnecting");
	return err;
}

void gatord_link_finish(struct gatord_link *link)
{
	struct pollfd writable = { .fd = link->fd, .events = POLLOUT };
	u64 end_ns = monotonic_ns() + FINISH_NS;

	if (link->fd < 0)
		return;
	while (send_queue_send(&link->queue, link->fd) && link->queue.size &&
	       monotonic_ns() < end_ns)
		poll(&writable, 1, FINISH_POLL_MS);
	/* The kernel keeps the rest of a record that has begun, for the peer to read later. */
	send_queue_discard_timeline(&link->queue);
	set_buffer(link->fd, LAST_RECORD_ROOM);
	send_queue_send(&link->queue, link->fd);
	gatord_link_close(link);
}
