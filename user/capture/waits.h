/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Shares a thread's running totals of waiting out among the inferences and steps under way. */
#ifndef NNSNOOP_CAPTURE_WAITS_H
#define NNSNOOP_CAPTURE_WAITS_H

#include "bpf/records.h"
#include "model/model.h"

/* What has been added since @last, which is then brought up to date. */
struct wait_totals waits_advance(struct wait_totals *last, const struct wait_totals *now);
void waits_add(struct wait_totals *sum, const struct wait_totals *increase);
/* As the model has it: never more than @duration_ns in all. */
struct waits waits_settle(const struct wait_totals *sum, u64 duration_ns);

#endif
