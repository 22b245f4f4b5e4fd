// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/reading.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/command.h"
#include "timeline/reader.h"
#include "util/error.h"
#include "util/units.h"

static int parse_pids(struct selection *selection, const char *list)
{
	const char *text = list;
	char *end;

	do {
		u64 pid = strtoull(text, &end, 10);

		if (*text < '0' || *text > '9' || pid > UINT_MAX || (*end && *end != ','))
			return fail(EINVAL, "'%s' is not a pid, or a list like 12,34", list);
		if (selection->nr_pids == MAX_SELECTED_PIDS)
			return fail(E2BIG, "--pid takes at most %d pids", MAX_SELECTED_PIDS);
		selection->pids[selection->nr_pids++] = (u32)pid;
		text = end + 1;
	} while (*end);
	return 0;
}

int parse_selection(struct selection *selection, int option, const char *value)
{
	int err;

	if (option == OPTION_PID)
		return parse_pids(selection, value);
	if (option == OPTION_SKIP)
		return parse_count(value, &selection->skip);
	err = parse_duration(value, option == OPTION_TO ? &selection->to_ns : &selection->from_ns);
	if (!err && (option == OPTION_TO || selection->to_ns) &&
	    selection->to_ns <= selection->from_ns)
		return fail(EINVAL, "--to must be later than --from, which is 0 unless given");
	return err;
}

static int read_each(char *const *paths, int nr_paths, const struct selection *selection,
		     struct sink *sink, struct stats *stats)
{
	struct filter filter;
	int err = 0;

	filter_init(&filter, selection, sink);
	for (int i = 0; i < max(nr_paths, 1) && !err; i++) {
		const char *path = nr_paths ? paths[i] : DEFAULT_CAPTURE;

		err = timeline_read(path, &filter.sink);
		if (!err && stats)
			err = stats_end_source(stats, path, filter.origin_ns);
		filter_end_source(&filter);
	}
	if (!err && filter.nr_rejected && !filter.nr_passed)
		notice("--pid, --from, --to or --skip left out every inference (%llu)",
		       filter.nr_rejected);
	return err;
}

int read_captures(char *const *paths, int nr_paths, const struct selection *selection,
		  struct sink *sink)
{
	return read_each(paths, nr_paths, selection, sink, NULL);
}

int read_stats(char *const *paths, int nr_paths, const struct selection *selection,
	       struct stats *stats)
{
	return read_each(paths, nr_paths, selection, &stats->sink, stats);
}
