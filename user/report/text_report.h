/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Statistics as text for people. */
#ifndef NNSNOOP_REPORT_TEXT_REPORT_H
#define NNSNOOP_REPORT_TEXT_REPORT_H

#include <stdio.h>

#include "report/stats.h"

int print_text_report(FILE *out, const struct stats *stats);

#endif
