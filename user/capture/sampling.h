/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The schedule of --sample: per-layer probes exist for one window in each period. */
#ifndef NNSNOOP_CAPTURE_SAMPLING_H
#define NNSNOOP_CAPTURE_SAMPLING_H

#include "capture/targets.h"

struct schedule {
	const char *text; /* "1s/60s", or NULL for no sampling */
	u64 window_ns;
	u64 period_ns;
};

struct sampler {
	const struct schedule *schedule;
	struct targets *targets;
	enum {
		WINDOW_CLOSED,
		WINDOW_OPENING, /* its probes are attached, but may not reach every target yet */
		WINDOW_OPEN,
	} state;
	u64 opens_ns; /* when the current window was due, or else the next is */
	u64 closes_ns;
};

/* @text must last. */
int schedule_parse(struct schedule *schedule, const char *text);

/* Before the first probe, which so gets its per-layer part. Does nothing without a schedule. */
void sampler_init(struct sampler *sampler, const struct schedule *schedule,
		  struct targets *targets);
/* The first window runs from @now. */
void sampler_start(struct sampler *sampler, u64 now);
/* Opens or closes a window if that is due. Lowers @wake_ns to when it needs the next call. */
int sampler_update(struct sampler *sampler, u64 *wake_ns);

#endif
