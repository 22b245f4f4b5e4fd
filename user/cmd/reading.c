// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/reading.h"

#include "timeline/reader.h"
#include "util/error.h"

int parse_grouping(enum group_by *by, const struct argument *argument)
{
	int choice = take_choice(argument, group_by_names, NR_GROUPINGS);

	if (choice >= 0)
		*by = choice;
	return min(choice, 0);
}

int parse_selection(struct selection *selection, const struct argument *argument)
{
	int option = argument->id, err;

	if (option == 'p')
		return take_pids(argument, selection->pids, &selection->nr_pids, MAX_SELECTED_PIDS);
	if (option == OPTION_SKIP)
		return take_count(argument, 0, UNBOUNDED, &selection->skip);
	err = take_time(argument, option == OPTION_TO ? &selection->to_ns : &selection->from_ns);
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
