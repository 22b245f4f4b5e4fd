/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The connection to gatord: finding it, the handshake and its requests. */
#ifndef NNSNOOP_STORE_GATORD_LINK_H
#define NNSNOOP_STORE_GATORD_LINK_H

#include "store/send_queue.h"
#include "timeline/format.h"

/* Inferences stop here, and everything else at twice this. One record may overshoot. */
#define GATORD_QUEUE_SIZE (4UL << 20)

struct gatord_link {
	int fd; /* -1 while there is no peer */
	struct send_queue queue;
	u64 activation; /* numbers the capture that the peer is running, or is 0 */
	u64 nr_activations;
	u64 next_attempt_ns;
	char complaint[160]; /* the latest, which is not repeated */
	size_t input_size;
	u8 input[MAX_PACKET_SIZE];
};

/* Connects if it is time to try, answers requests and sends. Never waits. */
int gatord_link_serve(struct gatord_link *link);
/* Gives the peer a second to take what is queued, and disconnects. */
void gatord_link_finish(struct gatord_link *link);
void gatord_link_close(struct gatord_link *link);

#endif
