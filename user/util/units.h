/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Durations, sizes and counts, as every command reads and prints them. */
#ifndef NNSNOOP_UTIL_UNITS_H
#define NNSNOOP_UTIL_UNITS_H

#include "util/base.h"

#define UNIT_TEXT_SIZE 24

/* "500ms", "1.5s", "5m", "1h"; also ns, us and d. A bare number is seconds. */
int parse_duration(const char *text, u64 *ns);
/* The same, above 0, for where a bare number could be meant in any unit. */
bool is_time_with_unit(const char *text, u64 *ns);
/* "65536", "512K", "4M", "1G", in powers of 1024; a trailing "B" or "iB" is allowed. */
int parse_size(const char *text, u64 *bytes);
int parse_count(const char *text, u64 *count);

/* Three significant digits and a unit. Both return @out. */
char *format_duration(char out[UNIT_TEXT_SIZE], double ns);
char *format_size(char out[UNIT_TEXT_SIZE], u64 bytes);

static inline const char *plural(u64 count)
{
	return count == 1 ? "" : "s";
}

u64 monotonic_ns(void);

#endif
