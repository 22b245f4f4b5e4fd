// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/command.h"
#include "cmd/reading.h"
#include "report/caveats.h"
#include "report/chrome.h"
#include "report/dot.h"
#include "report/folded.h"
#include "util/error.h"
#include "util/output_file.h"
#include "util/text.h"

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

static int write_stats(const struct export *export, FILE *out)
{
	struct stats stats;
	int err;

	stats_init(&stats);
	err = read_stats(export->paths, export->nr_paths, &export->selection, &stats);
	if (!err) {
		notice_caveats(&stats);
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

static int parse_format(const struct argument *argument, const struct format **format)
{
	const char *names[ARRAY_SIZE(formats)];
	int choice;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		names[i] = formats[i].name;
	choice = take_choice(argument, names, ARRAY_SIZE(names));
	if (choice >= 0)
		*format = &formats[choice];
	return min(choice, 0);
}

static int handle_option(const struct argument *argument, void *context)
{
	struct export *export = context;

	switch (argument->id) {
	case 'f':
		return parse_format(argument, &export->format);
	case 'o':
		export->output = argument->value;
		return 0;
	default:
		return parse_selection(&export->selection, argument);
	}
}

/* The default format stays what it is, since scripts may rely on that. */
static void warn_of_misleading_name(const char *path)
{
	static const char *const others[] = { ".svg", ".png", ".dot", ".gv", ".folded" };

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (ends_with(path, others[i]))
			notice("%s gets a Chrome trace, in JSON; --format chooses another", path);
}

static int run_export(int argc, char **argv)
{
	static char *const default_paths[] = { DEFAULT_CAPTURE };
	struct export export = { .output = "-" };
	int status = parse_options(&export_command, argc, argv, handle_option, &export);
	struct output_file file;

	if (status >= 0)
		return status;
	if (!export.format) {
		export.format = formats;
		warn_of_misleading_name(export.output);
	}
	export.paths = optind < argc ? argv + optind : default_paths;
	export.nr_paths = max(argc - optind, 1);
	if (output_file_open(&file, export.output, export.paths, export.nr_paths) ||
	    output_file_close(&file, export.format->write(&export, file.stream)))
		return command_error();
	return 0;
}

/* clang-format off */
static const struct command_option export_options[] = {
	{ "format", 'f', "NAME",
	  "chrome (default), a timeline for Perfetto; dot, the graph for Graphviz, "
	  "coloured by time; or folded, stacks for flame graphs" },
	{ "output", 'o', "FILE", "write here instead of to standard output" },
	SELECTION_OPTIONS,
	{ NULL },
};
/* clang-format on */

const struct command export_command = {
	.name = "export",
	.summary = "convert a capture for Perfetto, Graphviz or a flame graph",
	.usage = "Usage: nnsnoop export [OPTIONS] [FILE...]\n\n"
		 "Converts captures for other tools.\n"
		 "FILE is a capture, plain or gzip (default " DEFAULT_CAPTURE
		 "); - is standard input.\n",
	.options = export_options,
	.examples = "  nnsnoop export -o trace.json run.data\n"
		    "  nnsnoop export --format dot run.data | dot -Tsvg > graph.svg\n",
	.run = run_export,
};
