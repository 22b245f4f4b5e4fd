/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Groups as a table, with as many columns as fit. */
#ifndef NNSNOOP_REPORT_TABLE_H
#define NNSNOOP_REPORT_TABLE_H

#include "report/group.h"
#include "report/terminal.h"

/* Prints the heading and the first @nr_rows. */
void print_table(const struct terminal *terminal, const struct network_stats *entry,
		 const struct groups *groups, size_t nr_rows);

#endif
