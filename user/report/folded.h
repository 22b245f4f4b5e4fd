/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Folded stacks for flame graphs: "process;network;operator;layer nanoseconds". */
#ifndef NNSNOOP_REPORT_FOLDED_H
#define NNSNOOP_REPORT_FOLDED_H

#include <stdio.h>

#include "report/stats.h"

void print_folded(FILE *out, const struct stats *stats);

#endif
