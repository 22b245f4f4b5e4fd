/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What was derived from a library, for people and for bug reports. */
#ifndef NNSNOOP_REPORT_PLAN_REPORT_H
#define NNSNOOP_REPORT_PLAN_REPORT_H

#include <stdio.h>

#include "runtime/plan.h"

void print_plan(FILE *out, const char *path, const struct plan *plan);

#endif
