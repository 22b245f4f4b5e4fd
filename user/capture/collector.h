/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Moves records from the kernel to a sink, and gives back what ended processes held. */
#ifndef NNSNOOP_CAPTURE_COLLECTOR_H
#define NNSNOOP_CAPTURE_COLLECTOR_H

#include "capture/decoder.h"
#include "capture/programs.h"
#include "capture/rings.h"

struct collector {
	struct programs programs;
	struct rings rings;
	struct decoder decoder;
	u32 seen_overflows;
	u32 lost_at_last_sweep;
	u64 *aligned; /* perf leaves a sample's data on a 4-byte boundary */
};

#define MIN_BUFFER_SIZE (64ULL << 10)
#define MAX_BUFFER_SIZE (1ULL << 30)

/* @buffer_size is per CPU, and 0 for the default. Call collector_close() even after a failure. */
int collector_open(struct collector *collector, bool follow_children, u64 buffer_size, int epoll);
void collector_close(struct collector *collector);

/* @plan must last until it is replaced, perhaps by NULL. */
int collector_set_plan(struct collector *collector, u8 library, const struct plan *plan);
/* Stops BPF from sending anything more about a process. */
void collector_ignore(struct collector *collector, const struct traced_process *process);

void collector_set_recording(struct collector *collector, bool is_recording);
int collector_drain(struct collector *collector);
/* Drains, and ends the networks of processes that are gone. */
int collector_sweep(struct collector *collector);
/* After the probes are gone: also records the inferences that were under way at @stop_ns. */
int collector_finish(struct collector *collector, u64 stop_ns);

#endif
