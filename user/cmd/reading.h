/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the commands that read captures share: the options that select, and the reading. */
#ifndef NNSNOOP_CMD_READING_H
#define NNSNOOP_CMD_READING_H

#include "cmd/command.h"
#include "report/filter.h"
#include "report/group.h"
#include "report/stats.h"

enum {
	OPTION_FROM = FIRST_LONG_OPTION,
	OPTION_TO,
	OPTION_SKIP,
	OPTION_BY,
	FIRST_READER_OPTION,
};

/* clang-format off */
#define SELECTION_OPTIONS \
	{ "pid", 'p', "PIDS", "only these processes: 4312,4313" }, \
	{ "from", OPTION_FROM, "TIME", \
	  "only inferences that begin TIME or more after the load of the first " \
	  "network to run: 500ms, 10s, 5m" }, \
	{ "to", OPTION_TO, "TIME", "only those that begin before TIME, counted likewise" }, \
	{ "skip", OPTION_SKIP, "N", "leave out each network's first N inferences" }

#define GROUPING_OPTION \
	{ "by", OPTION_BY, "KEY", "layer (default), operator, backend, thread, role or block" }
/* clang-format on */

/* Handles one of SELECTION_OPTIONS. */
int parse_selection(struct selection *selection, const struct argument *argument);
int parse_grouping(enum group_by *by, const struct argument *argument);

/* Reads each path, or with none the default capture. Network ids are unique across the files. */
int read_captures(char *const *paths, int nr_paths, const struct selection *selection,
		  struct sink *sink);
/* The same into statistics, where a pid in one file does not take its name from another. */
int read_stats(char *const *paths, int nr_paths, const struct selection *selection,
	       struct stats *stats);

#endif
