/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The values of options. Every refusal reads "--NAME takes WHAT, not 'VALUE'". */
#ifndef NNSNOOP_CMD_VALUES_H
#define NNSNOOP_CMD_VALUES_H

#include <sys/types.h>

#include "util/base.h"

#define UNBOUNDED   (~0ULL)
#define PIDS_WANTED "pids like 4312,4313"

/* An option as it was given. */
struct argument {
	int id;
	const char *name; /* the long one, without dashes */
	const char *value;
};

int refuse_value(const struct argument *argument, const char *wanted);

int take_count(const struct argument *argument, u64 least, u64 most, u64 *count);
int take_time(const struct argument *argument, u64 *ns);
int take_positive_time(const struct argument *argument, u64 *ns);
/* Returns the index of the value among @names, or fails. */
int take_choice(const struct argument *argument, const char *const *names, int count);
/* Appends to @pids. 0 passes, since a capture has it for a process that is unknown. */
int take_pids(const struct argument *argument, pid_t *pids, size_t *count, size_t capacity);

#endif
