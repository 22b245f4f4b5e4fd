// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/units.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "util/error.h"

struct unit {
	const char *name;
	double scale;
};

#define DIGITS "0123456789"

static bool parse_scaled(const char *text, const struct unit *units,
			 int (*compare)(const char *, const char *), u64 *result)
{
	size_t digits = strspn(text, DIGITS ".");
	char *end;
	long double number = strtold(text, &end);

	if (!digits || end != text + digits)
		return false;
	end += strspn(end, " ");
	for (; units->name; units++) {
		if (compare(end, units->name) != 0 || number * units->scale >= 0x1p63L)
			continue;
		*result = (u64)(number * units->scale + 0.5L);
		return true;
	}
	return false;
}

int parse_duration(const char *text, u64 *ns)
{
	static const struct unit units[] = {
		{ "ns", 1 },	 { "us", 1e3 },	   { "µs", 1e3 }, { "ms", 1e6 },
		{ "s", 1e9 },	 { "", 1e9 },	   { "m", 60e9 }, { "min", 60e9 },
		{ "h", 3600e9 }, { "d", 86400e9 }, { NULL },
	};

	if (!parse_scaled(text, units, strcmp, ns))
		return fail(EINVAL, "'%s' is not a duration; write it like 500ms, 10s or 5m", text);
	return 0;
}

bool is_time_with_unit(const char *text, u64 *ns)
{
	return text[strspn(text, DIGITS ". ")] && !parse_duration(text, ns) && *ns;
}

int parse_size(const char *text, u64 *bytes)
{
	static const struct unit units[] = {
		{ "", 1 },	   { "B", 1 },	     { "K", 0x1p10 },	{ "KB", 0x1p10 },
		{ "KiB", 0x1p10 }, { "M", 0x1p20 },  { "MB", 0x1p20 },	{ "MiB", 0x1p20 },
		{ "G", 0x1p30 },   { "GB", 0x1p30 }, { "GiB", 0x1p30 }, { NULL },
	};

	if (!parse_scaled(text, units, strcasecmp, bytes))
		return fail(EINVAL, "'%s' is not a size; write it like 512K, 16M or 1G", text);
	return 0;
}

int parse_count(const char *text, u64 *count)
{
	errno = 0;
	*count = strtoull(text, NULL, 10);
	if (!*text || text[strspn(text, DIGITS)] || errno)
		return fail(EINVAL, "'%s' is not a whole number", text);
	return 0;
}

static char *format_scaled(char *out, double value, const char *const *names, double step)
{
	int decimals;
	size_t unit = 0;

	for (; value >= 999.5 && names[unit + 1]; unit++)
		value /= step;
	decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
	snprintf(out, UNIT_TEXT_SIZE, "%.*f %s", decimals, value, names[unit]);
	return out;
}

char *format_duration(char out[UNIT_TEXT_SIZE], double ns)
{
	static const char *const names[] = { "ns", "us", "ms", "s", NULL };

	return format_scaled(out, ns, names, 1000);
}

char *format_size(char out[UNIT_TEXT_SIZE], u64 bytes)
{
	static const char *const names[] = { "B", "KiB", "MiB", "GiB", "TiB", NULL };

	return format_scaled(out, (double)bytes, names, 1024);
}

u64 monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}
