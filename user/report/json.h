/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Writing JSON. */
#ifndef NNSNOOP_REPORT_JSON_H
#define NNSNOOP_REPORT_JSON_H

#include <stdio.h>

#include "report/timing.h"

/* With its quotes, or null for NULL. A byte that is not UTF-8 becomes the four characters \xNN. */
void json_string(FILE *out, const char *text);
/* Members of a JSON object, which follow another. */
void json_wait_sums(FILE *out, u64 total_ns, const struct wait_sums *sums);
void json_waits(FILE *out, u64 duration_ns, const struct waits *waits);

#endif
