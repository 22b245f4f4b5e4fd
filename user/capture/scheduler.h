/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The BPF programs that watch the scheduler and page faults. */
#ifndef NNSNOOP_CAPTURE_SCHEDULER_H
#define NNSNOOP_CAPTURE_SCHEDULER_H

#include "capture/programs.h"

/* Before loading. */
void scheduler_select(struct programs *programs);
/* After loading. Says so, and goes on, if major faults cannot be counted. */
int scheduler_count_faults(struct programs *programs);
void scheduler_release(struct programs *programs);

#endif
