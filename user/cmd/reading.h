/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the commands that read captures share: the options that select, and the reading. */
#ifndef NNSNOOP_CMD_READING_H
#define NNSNOOP_CMD_READING_H

#include <getopt.h>

#include "report/filter.h"
#include "report/stats.h"

enum {
	OPTION_PID = 'p',
	OPTION_FROM = 0x1000,
	OPTION_TO,
	OPTION_SKIP,
};

/* clang-format off */
#define SELECTION_OPTIONS \
	{ "pid", required_argument, NULL, OPTION_PID }, \
	{ "from", required_argument, NULL, OPTION_FROM }, \
	{ "to", required_argument, NULL, OPTION_TO }, \
	{ "skip", required_argument, NULL, OPTION_SKIP }

#define SELECTION_HELP \
	"  -p, --pid PID,...   only these processes\n" \
	"      --from TIME     only inferences that begin TIME or more into the capture\n" \
	"      --to TIME       only those that begin before TIME, such as 500ms or 2m\n" \
	"      --skip N        leave out each network's first N inferences\n"
/* clang-format on */

/* Handles one of SELECTION_OPTIONS. */
int parse_selection(struct selection *selection, int option, const char *value);

/* Reads each path, or with none the default capture. Network ids are unique across the files. */
int read_captures(char *const *paths, int nr_paths, const struct selection *selection,
		  struct sink *sink);
/* The same into statistics, where a pid in one file does not take its name from another. */
int read_stats(char *const *paths, int nr_paths, const struct selection *selection,
	       struct stats *stats);

#endif
