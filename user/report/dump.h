/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A capture's packets and messages as text. */
#ifndef NNSNOOP_REPORT_DUMP_H
#define NNSNOOP_REPORT_DUMP_H

#include <stdio.h>

/* Everything, in the order of the file. */
int dump_listing(const char *path, FILE *out);
/* One table for each type of message. */
int dump_tables(const char *path, FILE *out);

#endif
