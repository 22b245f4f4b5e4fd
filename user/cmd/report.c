// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/command.h"
#include "cmd/reading.h"
#include "report/caveats.h"
#include "report/report.h"
#include "util/error.h"

enum {
	OPTION_TOP = FIRST_READER_OPTION,
	OPTION_SLOWEST,
	OPTION_JSON,
	OPTION_CSV,
};

struct request {
	struct selection selection;
	struct report_options report;
	u64 nr_slowest;
	bool json;
	bool csv;
};

static int handle_option(const struct argument *argument, void *context)
{
	struct request *request = context;

	switch (argument->id) {
	case OPTION_BY:
		return parse_grouping(&request->report.by, argument);
	case OPTION_TOP:
		return take_count(argument, 1, UNBOUNDED, &request->report.top);
	case OPTION_SLOWEST:
		return take_count(argument, 1, MAX_SLOWEST, &request->nr_slowest);
	case OPTION_JSON:
		request->json = true;
		return 0;
	case OPTION_CSV:
		request->csv = true;
		return 0;
	default:
		return parse_selection(&request->selection, argument);
	}
}

static int check_request(const struct request *request)
{
	if (request->json && request->csv)
		return fail(EINVAL, "give --json or --csv, not both");
	if (request->csv && request->nr_slowest)
		return fail(EINVAL, "--csv has no place for --slowest; use --json");
	return 0;
}

static int print_report(const struct request *request, const struct stats *stats)
{
	struct terminal terminal;

	if (request->json)
		return print_json_report(stdout, stats, &request->report);
	if (request->csv) {
		notice_caveats(stats);
		return print_csv_report(stdout, stats, &request->report);
	}
	terminal_init(&terminal, stdout);
	return print_text_report(&terminal, stats, &request->report);
}

static int run_report(int argc, char **argv)
{
	struct request request = { 0 };
	int status = parse_options(&report_command, argc, argv, handle_option, &request);
	struct stats stats;
	int err;

	if (status >= 0)
		return status;
	if (check_request(&request))
		return usage_error(&report_command);
	request.report.name_sources = argc - optind > 1;
	stats_init(&stats);
	stats.nr_slowest = (u32)request.nr_slowest;
	err = read_stats(argv + optind, argc - optind, &request.selection, &stats);
	if (!err)
		err = print_report(&request, &stats);
	stats_clear(&stats);
	return err ? command_error() : 0;
}

/* clang-format off */
static const struct command_option report_options[] = {
	GROUPING_OPTION,
	{ "top", OPTION_TOP, "N", "only each network's first N rows" },
	{ "slowest", OPTION_SLOWEST, "N",
	  "list the N slowest inferences, and the layers to blame" },
	SELECTION_OPTIONS,
	{ "json", OPTION_JSON, NULL, "print JSON" },
	{ "csv", OPTION_CSV, NULL, "print the rows as CSV" },
	{ NULL },
};
/* clang-format on */

const struct command report_command = {
	.name = "report",
	.summary = "show where the time went in a capture",
	.usage = "Usage: nnsnoop report [OPTIONS] [FILE...]\n\n"
		 "Prints each network's rate and latency, and its layers by total time.\n"
		 "FILE is a capture, plain or gzip (default " DEFAULT_CAPTURE
		 "); - is standard input.\n",
	.options = report_options,
	.examples = "  nnsnoop report --skip 5 --top 10 --slowest 3 run.data\n"
		    "  ssh board cat run.data.gz | nnsnoop report --by operator -\n",
	.run = run_report,
};
