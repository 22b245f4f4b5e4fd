/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Statistics in each form that report has. Each of these flushes, and fails if a write did. */
#ifndef NNSNOOP_REPORT_REPORT_H
#define NNSNOOP_REPORT_REPORT_H

#include "report/group.h"
#include "report/terminal.h"

struct report_options {
	enum group_by by;
	u64 top; /* rows for each network; 0 for all */
	bool name_sources;
};

int print_text_report(const struct terminal *terminal, const struct stats *stats,
		      const struct report_options *options);
int print_json_report(FILE *out, const struct stats *stats, const struct report_options *options);
int print_csv_report(FILE *out, const struct stats *stats, const struct report_options *options);

static inline size_t rows_shown(const struct groups *groups, const struct report_options *options)
{
	return options->top ? min(groups->count, options->top) : groups->count;
}

#endif
