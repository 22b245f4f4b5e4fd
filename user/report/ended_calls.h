/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Calls outside inferences arrive one by one as they end, callees first. To give a call its own
 * time, a thread remembers those that a later arrival may turn out to enclose.
 */
#ifndef NNSNOOP_REPORT_ENDED_CALLS_H
#define NNSNOOP_REPORT_ENDED_CALLS_H

#include "model/model.h"

/* Past this, calls that are neither among the first nor the latest are kept only as a sum. */
#define MAX_ENDED_CALLS 65536

/* Zeroed, it is empty. */
struct ended_calls {
	struct ended_call *calls;
	size_t count;
	size_t capacity;
	bool has_estimated; /* a call enclosed only a part of such a sum */
};

int ended_calls_add(struct ended_calls *ended, const struct execution *call, u64 *own_ns);
void ended_calls_clear(struct ended_calls *ended);

#endif
