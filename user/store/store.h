/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Where a recording goes: the chain of sinks that its options ask for. */
#ifndef NNSNOOP_STORE_STORE_H
#define NNSNOOP_STORE_STORE_H

#include "store/flight_recorder.h"
#include "store/gatord.h"
#include "store/raw_clock.h"
#include "store/rotation.h"
#include "store/threshold.h"

enum store_clock {
	STORE_CLOCK_DEFAULT,
	STORE_CLOCK_MONOTONIC,
	STORE_CLOCK_RAW,
};

/* A number that is 0 is not in force. */
struct store_options {
	const char *path; /* NULL only for gatord */
	bool feeds_gatord;
	enum store_clock clock;
	u64 rotate_bytes;
	u64 rotate_ns;
	u64 keep;
	u64 ring_bytes;
	u64 slower_than_ns;
};

struct store {
	struct sink *sink; /* takes the stream */
	struct series series;
	struct rotation rotation;
	struct flight_recorder recorder;
	struct threshold threshold;
	struct raw_clock clock;
	struct gatord gatord;
	bool feeds_gatord;
	u64 next_trigger_ns;
	bool is_triggered;
};

int store_check_options(const struct store_options *options);
/* @store starts zeroed, and needs store_release() even after a failure. */
int store_open(struct store *store, const struct store_options *options);
/* Writes a snapshot if there is a ring, and one is asked for or due. */
int store_tick(struct store *store, bool wants_snapshot);
/* Ends a recording whose result so far is @err, and returns the final one. */
int store_close(struct store *store, int err);
/* Without store_close(), the recording never started and leaves no file. */
void store_release(struct store *store);

#endif
