/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the figures leave out, in the same words for every output. */
#ifndef NNSNOOP_REPORT_CAVEATS_H
#define NNSNOOP_REPORT_CAVEATS_H

#include "report/stats.h"

#define TAIL_CALL_NOTE "A " SPAN_TAIL_CALL " ends in a jump, and leaves out its callee's time"
#define ESTIMATE_NOTE  "Shares are estimates, because one call enclosed too many others"

#define SAMPLING_TEXT_SIZE 192

bool has_tail_calls(const struct network_stats *entry);
/* For a sampled network: the sentence that every output carries. Returns @out. */
char *describe_sampling(char out[SAMPLING_TEXT_SIZE], const struct network_stats *entry);
/* Says all of it on standard error, for outputs that have no room for it. */
void notice_caveats(const struct stats *stats);

#endif
