/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A sink that spreads a stream over a series of files, each of which stands alone. */
#ifndef NNSNOOP_STORE_ROTATION_H
#define NNSNOOP_STORE_ROTATION_H

#include "store/live_set.h"
#include "store/series.h"

struct rotation {
	struct sink sink;
	struct series *series;
	u64 max_bytes; /* either may be 0 */
	u64 period_ns;
	u64 opened_ns;
	u64 due_ns; /* since when the open file is old or large enough, or 0 */
	bool has_data;
	struct live_set live;
};

/* The first file of @series is open already. */
void rotation_init(struct rotation *rotation, struct series *series, u64 max_bytes, u64 period_ns);
void rotation_release(struct rotation *rotation);

#endif
