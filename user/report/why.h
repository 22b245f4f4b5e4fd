/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What record --sched found: how time divides between running, waiting for a CPU and blocking. */
#ifndef NNSNOOP_REPORT_WHY_H
#define NNSNOOP_REPORT_WHY_H

#include "report/group.h"
#include "report/terminal.h"

void print_wait_summary(const struct terminal *terminal, const struct timing *latency);
void print_wait_table(const struct terminal *terminal, const struct groups *groups, size_t shown);
void print_reason(const struct terminal *terminal, const struct network_stats *entry,
		  const struct slow_inference *slow);

#endif
