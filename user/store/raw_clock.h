/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A sink that turns CLOCK_MONOTONIC times into CLOCK_MONOTONIC_RAW on their way to another. */
#ifndef NNSNOOP_STORE_RAW_CLOCK_H
#define NNSNOOP_STORE_RAW_CLOCK_H

#include "model/model.h"
#include "util/hashmap.h"

#define MAX_CLOCK_SAMPLES 1024

struct clock_sample {
	u64 monotonic_ns;
	u64 raw_ns;
};

struct raw_clock {
	struct sink sink;
	struct sink *next;
	struct clock_sample (*read)(void);
	struct clock_sample samples[MAX_CLOCK_SAMPLES]; /* oldest first */
	size_t nr_samples;
	struct hashmap networks; /* converted copies, by id: the source still reads its own */
	struct execution *executions;
	size_t execution_capacity;
	struct waits *waits;
	size_t wait_capacity;
};

/* Both clocks at one moment. */
struct clock_sample read_clocks(void);
void raw_clock_init(struct raw_clock *clock, struct sink *next, struct clock_sample (*read)(void));
void raw_clock_release(struct raw_clock *clock);

#endif
