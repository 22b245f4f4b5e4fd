/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A sink that keeps the latest records of a stream, within a number of bytes. */
#ifndef NNSNOOP_STORE_FLIGHT_RECORDER_H
#define NNSNOOP_STORE_FLIGHT_RECORDER_H

#include "store/live_set.h"

struct flight_record;

struct flight_recorder {
	struct sink sink;
	u64 capacity;
	u64 size;
	u64 nr_inferences;
	u64 nr_oversized; /* inferences larger than the whole capacity */
	struct flight_record *oldest;
	struct flight_record *newest;
	struct live_set before; /* the state of the stream before the oldest record */
	struct live_set now;
};

void flight_recorder_init(struct flight_recorder *recorder, u64 capacity);
/* Sends what is kept as a stream that stands alone, and goes on keeping it. */
int flight_recorder_replay(struct flight_recorder *recorder, struct sink *sink);
void flight_recorder_release(struct flight_recorder *recorder);

#endif
