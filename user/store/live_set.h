/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a file that starts in the middle of a stream must declare: the networks and names in use. */
#ifndef NNSNOOP_STORE_LIVE_SET_H
#define NNSNOOP_STORE_LIVE_SET_H

#include "model/model.h"
#include "util/hashmap.h"

struct live_set {
	struct sink sink; /* takes the stream */
	struct hashmap networks;
	struct hashmap threads;
	struct hashmap processes;
	struct loss last_loss; /* without its counts, which belong to the file that had it first */
	char loss_reason[256];
	bool owes_loss;
};

void live_set_init(struct live_set *set);
void live_set_release(struct live_set *set);
/* Starts a new file in @sink. */
int live_set_declare(struct live_set *set, struct sink *sink);
/* Sends @inference to that file, after any loss from before the file that overlaps it. */
int live_set_send(struct live_set *set, struct sink *sink, const struct inference *inference);
/* An untraced main thread has no exit record: forgets those that are gone, and tells @sink. */
int live_set_sweep(struct live_set *set, struct sink *sink);

#endif
