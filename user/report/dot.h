/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Each network's graph for Graphviz, coloured by time. */
#ifndef NNSNOOP_REPORT_DOT_H
#define NNSNOOP_REPORT_DOT_H

#include <stdio.h>

#include "report/stats.h"

void print_dot(FILE *out, const struct stats *stats);

#endif
