// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/values.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "util/error.h"
#include "util/units.h"

int refuse_value(const struct argument *argument, const char *wanted)
{
	return fail(EINVAL, "--%s takes %s, not '%s'", argument->name, wanted, argument->value);
}

int take_count(const struct argument *argument, u64 least, u64 most, u64 *count)
{
	char wanted[80];

	if (!parse_count(argument->value, count) && *count >= least && *count <= most)
		return 0;
	if (most == UNBOUNDED)
		snprintf(wanted, sizeof(wanted), "a whole number from %llu", least);
	else
		snprintf(wanted, sizeof(wanted), "a whole number from %llu to %llu", least, most);
	return refuse_value(argument, wanted);
}

int take_time(const struct argument *argument, u64 *ns)
{
	if (parse_duration(argument->value, ns))
		return refuse_value(argument, "a time like 500ms, 10s or 5m");
	return 0;
}

int take_positive_time(const struct argument *argument, u64 *ns)
{
	return take_time(argument, ns) ?: *ns ? 0 : refuse_value(argument, "a time above 0");
}

int take_choice(const struct argument *argument, const char *const *names, int count)
{
	char wanted[256];
	size_t used = 0;

	for (int i = 0; i < count; i++)
		if (!strcmp(argument->value, names[i]))
			return i;
	for (int i = 0; i < count && used < sizeof(wanted); i++) {
		const char *separator = i == count - 1 ? " or " : ", ";

		used += snprintf(wanted + used, sizeof(wanted) - used, "%s%s", i ? separator : "",
				 names[i]);
	}
	return refuse_value(argument, wanted);
}

int take_pids(const struct argument *argument, pid_t *pids, size_t *count, size_t capacity)
{
	/* Spaces and newlines are what pidof and pgrep print. */
	static const char separators[] = ", \n";
	const char *at = argument->value + strspn(argument->value, separators);

	do {
		size_t length = strcspn(at, separators);
		char word[24];
		u64 pid;

		snprintf(word, sizeof(word), "%.*s", (int)length, at);
		if (length >= sizeof(word) || parse_count(word, &pid) || pid > INT_MAX)
			return refuse_value(argument, PIDS_WANTED);
		if (*count == capacity)
			return fail(E2BIG, "--%s takes at most %zu pids", argument->name, capacity);
		pids[(*count)++] = (pid_t)pid;
		at += length + strspn(at + length, separators);
	} while (*at);
	return 0;
}
