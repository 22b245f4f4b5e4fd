// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <string.h>

#include "cmd/command.h"
#include "cmd/reading.h"
#include "report/chrome.h"
#include "report/dot.h"
#include "report/folded.h"
#include "util/error.h"
#include "util/output_file.h"

struct export;

struct format {
	const char *name;
	int (*write)(const struct export *export, FILE *out);
	void (*print_stats)(FILE *out, const struct stats *stats);
};

struct export
{
	const struct format *format;
	const char *output;
	struct selection selection;
	char *const *paths;
	int nr_paths;
};

static int write_chrome(const struct export *export, FILE *out)
{
	struct chrome_trace trace;
	int err;

	chrome_trace_init(&trace, out);
	err = read_captures(export->paths, export->nr_paths, &export->selection, &trace.sink);
	if (!err)
		chrome_trace_finish(&trace);
	chrome_trace_clear(&trace);
	return err;
}

static void warn_of_gaps(const struct stats *stats)
{
	u64 unfinished = 0;

	for (const struct network_stats *entry = stats->first; entry; entry = entry->next)
		unfinished += entry->unfinished.total;
	if (unfinished || stats->losses.total)
		notice("times leave out unfinished inferences (%llu) and gaps of lost data (%llu)",
		       unfinished, stats->losses.total);
}

static int write_stats(const struct export *export, FILE *out)
{
	struct stats stats;
	int err;

	stats_init(&stats);
	err = read_stats(export->paths, export->nr_paths, &export->selection, &stats);
	if (!err) {
		warn_of_gaps(&stats);
		stats_notice_sampling(&stats);
		export->format->print_stats(out, &stats);
	}
	stats_clear(&stats);
	return err;
}

static const struct format formats[] = {
	{ "chrome", write_chrome },
	{ "dot", write_stats, print_dot },
	{ "folded", write_stats, print_folded },
};

static int parse_format(const char *name, const struct format **format)
{
	for (*format = formats; *format < formats + ARRAY_SIZE(formats); ++*format)
		if (!strcmp(name, (*format)->name))
			return 0;
	return fail(EINVAL, "unknown format '%s'; use chrome, dot or folded", name);
}

static int handle_option(int option, const char *value, void *context)
{
	struct export *export = context;

	switch (option) {
	case 'f':
		return parse_format(value, &export->format);
	case 'o':
		export->output = value;
		return 0;
	default:
		return parse_selection(&export->selection, option, value);
	}
}

static int run_export(int argc, char **argv)
{
	static const struct option options[] = {
		{ "format", required_argument, NULL, 'f' },
		{ "output", required_argument, NULL, 'o' },
		SELECTION_OPTIONS,
		{ NULL },
	};
	static char *const default_paths[] = { DEFAULT_CAPTURE };
	struct export export = { .format = formats, .output = "-" };
	int status =
		parse_options(&export_command, argc, argv, options, false, handle_option, &export);
	struct output_file file;

	if (status >= 0)
		return status;
	export.paths = optind < argc ? argv + optind : default_paths;
	export.nr_paths = max(argc - optind, 1);
	if (output_file_open(&file, export.output, export.paths, export.nr_paths) ||
	    output_file_close(&file, export.format->write(&export, file.stream)))
		return command_error();
	return 0;
}

const struct command export_command = {
	.name = "export",
	.summary = "convert a capture for Perfetto, Graphviz or a flame graph",
	.help = "Usage: nnsnoop export [OPTIONS] [FILE...]\n\n"
		"FILE is a capture, plain or gzip (default " DEFAULT_CAPTURE
		"); - is standard input.\n\n"
		"  -f, --format NAME   chrome: a timeline for Perfetto (default)\n"
		"                      dot: the graph for Graphviz, coloured by time\n"
		"                      folded: stacks for flame graphs, in nanoseconds\n"
		"  -o, --output FILE   write here instead of to standard output\n" SELECTION_HELP
		"  -h, --help          show this help\n\n"
		"Examples:\n"
		"  nnsnoop export -o trace.json run.data\n"
		"  nnsnoop export --format dot run.data | dot -Tsvg > graph.svg\n",
	.run = run_export,
};
