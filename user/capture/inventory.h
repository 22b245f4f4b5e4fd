/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Which running processes have a runtime loaded. */
#ifndef NNSNOOP_CAPTURE_INVENTORY_H
#define NNSNOOP_CAPTURE_INVENTORY_H

#include <limits.h>

#include "capture/process.h"

struct inventory_row {
	pid_t pid;
	const char *command;
	const char *cgroup;
	const char *library;
	const char *runtime; /* these two are NULL if they are unknown */
	const char *version;
	const char *refusal; /* why it cannot be traced, or NULL */
	const char *missing; /* what a capture would lack, or NULL */
};

/* Calls @visit once per process and runtime, and counts the processes that may not be looked at. */
int inventory_take(void (*visit)(const struct inventory_row *row, void *context), void *context,
		   size_t *nr_hidden);

#endif
