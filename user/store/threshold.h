/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A sink that picks out slow inferences on their way to another. */
#ifndef NNSNOOP_STORE_THRESHOLD_H
#define NNSNOOP_STORE_THRESHOLD_H

#include "model/model.h"

struct threshold {
	struct sink sink;
	struct sink *next;
	u64 limit_ns;
	u64 nr_dropped;
	/* If set, nothing is dropped, and this is called after each slow inference. */
	int (*trigger)(struct threshold *threshold);
};

/* Drops finished inferences that took @limit_ns or less, and says so in each network. */
void threshold_init(struct threshold *threshold, struct sink *next, u64 limit_ns);

#endif
