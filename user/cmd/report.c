// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/command.h"
#include "report/text_report.h"
#include "timeline/reader.h"
#include "util/error.h"

static int run_report(int argc, char **argv)
{
	static const struct option options[] = { { NULL } };
	int status = parse_options(&report_command, argc, argv, options, false, NULL, NULL);
	struct stats stats;
	int err;

	if (status >= 0)
		return status;
	if (argc - optind > 1) {
		error_set("report reads one capture, not %d", argc - optind);
		return usage_error(&report_command);
	}
	stats_init(&stats);
	err = timeline_read(optind < argc ? argv[optind] : DEFAULT_CAPTURE, &stats.sink);
	if (!err)
		err = print_text_report(stdout, &stats);
	stats_clear(&stats);
	return err ? command_error() : 0;
}

const struct command report_command = {
	.name = "report",
	.summary = "show where the time went in a capture",
	.help = "Usage: nnsnoop report [FILE]\n\n"
		"Prints each network's inference count and latency, and its layers by total time.\n"
		"FILE is a capture, plain or gzip (default " DEFAULT_CAPTURE
		"); - is standard input.\n\n"
		"  -h, --help  show this help\n\n"
		"Examples:\n"
		"  nnsnoop report run.data\n"
		"  ssh board cat run.data.gz | nnsnoop report -\n",
	.run = run_report,
};
