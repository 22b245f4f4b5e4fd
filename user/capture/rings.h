/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One perf ring per CPU, read as a single stream. */
#ifndef NNSNOOP_CAPTURE_RINGS_H
#define NNSNOOP_CAPTURE_RINGS_H

#include <linux/perf_event.h>

#include "util/base.h"

struct ring {
	struct perf_event_mmap_page *control;
	int cpu;
	int fd;
	u64 tail;
	u64 due;  /* what must be read in this round */
	u64 head; /* what may be */
	u64 time; /* of the record at the tail */
};

struct rings {
	struct ring *rings;
	size_t count;
	u64 size;
	u64 *joined; /* room for a record that wraps round */
};

/*
 * Each becomes readable on @epoll once it holds attributes->wakeup_watermark bytes. With
 * attributes->inherit they are for the caller and its future children, and otherwise for all.
 */
int rings_open(struct rings *rings, const struct perf_event_attr *attributes, u64 size, int epoll);
void rings_close(struct rings *rings);

bool rings_are_nearly_full(const struct rings *rings);

typedef int (*ring_handler)(const struct perf_event_header *record, void *context);

/*
 * Passes on all that was written before the call, so that no record comes ahead of one that led
 * to it. Samples are ordered by the 64-bit time that is @time_offset bytes into them.
 */
int rings_drain(struct rings *rings, size_t time_offset, ring_handler handle, void *context);

#endif
