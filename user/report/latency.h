/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A network's latency for people: its figures, its histogram and its slowest inferences. */
#ifndef NNSNOOP_REPORT_LATENCY_H
#define NNSNOOP_REPORT_LATENCY_H

#include "report/stats.h"
#include "report/terminal.h"

void print_latency(const struct terminal *terminal, const struct timing *latency);
void print_histogram(const struct terminal *terminal, const struct timing *latency);
void print_sampling(const struct terminal *terminal, const struct network_stats *entry);
void print_slowest(const struct terminal *terminal, const struct network_stats *entry);

#endif
