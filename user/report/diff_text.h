/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A diff as text for people. */
#ifndef NNSNOOP_REPORT_DIFF_TEXT_H
#define NNSNOOP_REPORT_DIFF_TEXT_H

#include "report/diff.h"
#include "report/terminal.h"

struct diff_view {
	struct terminal terminal;
	enum group_by by;
	bool all; /* rows that did not change, too */
};

int print_diff(const struct diff_view *view, const struct diff *diff);

#endif
