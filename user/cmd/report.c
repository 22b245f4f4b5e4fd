// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/command.h"
#include "cmd/reading.h"
#include "report/report.h"
#include "util/error.h"
#include "util/units.h"

enum {
	OPTION_BY = 256,
	OPTION_TOP,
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

static int parse_positive(const char *option, const char *value, u64 *count)
{
	if (parse_count(value, count) || !*count)
		return fail(EINVAL, "%s takes a whole number from 1, not '%s'", option, value);
	return 0;
}

static int handle_option(int option, const char *value, void *context)
{
	struct request *request = context;

	switch (option) {
	case OPTION_BY:
		return parse_group_by(value, &request->report.by);
	case OPTION_TOP:
		return parse_positive("--top", value, &request->report.top);
	case OPTION_SLOWEST:
		return parse_positive("--slowest", value, &request->nr_slowest);
	case OPTION_JSON:
		request->json = true;
		return 0;
	case OPTION_CSV:
		request->csv = true;
		return 0;
	default:
		return parse_selection(&request->selection, option, value);
	}
}

static int check_request(const struct request *request)
{
	if (request->json && request->csv)
		return fail(EINVAL, "choose one of --json and --csv");
	if (request->csv && request->nr_slowest)
		return fail(EINVAL, "--csv has no place for --slowest; use --json");
	if (request->nr_slowest > MAX_SLOWEST)
		return fail(EINVAL, "--slowest lists at most %d inferences", MAX_SLOWEST);
	return 0;
}

/* The CSV has no place for what its figures leave out. */
static void warn_of_gaps(const struct stats *stats)
{
	u64 unfinished = 0, executions = 0;
	bool has_tail_calls = false;

	for (const struct network_stats *entry = stats->first; entry; entry = entry->next) {
		*(is_span_network(entry->network) ? &executions : &unfinished) +=
			entry->unfinished.total;
		executions += entry->unfinished_executions;
		has_tail_calls |= stats_has_tail_calls(entry);
		if (entry->network->missing)
			notice("network %llu is missing: %s", entry->network->id,
			       entry->network->missing);
	}
	stats_notice_sampling(stats);
	if (unfinished)
		notice("left out %llu unfinished inference%s", unfinished, plural(unfinished));
	if (executions)
		notice("left out %llu unfinished execution%s", executions, plural(executions));
	if (has_tail_calls)
		notice(TAIL_CALL_NOTE);
	if (stats->losses.total)
		notice("lost while recording: %llu record%s and %llu inference%s",
		       stats->lost_records, plural(stats->lost_records), stats->lost_inferences,
		       plural(stats->lost_inferences));
}

static int print_report(const struct request *request, const struct stats *stats)
{
	struct terminal terminal;

	if (request->json)
		return print_json_report(stdout, stats, &request->report);
	if (request->csv) {
		warn_of_gaps(stats);
		return print_csv_report(stdout, stats, &request->report);
	}
	terminal_init(&terminal, stdout);
	return print_text_report(&terminal, stats, &request->report);
}

static int run_report(int argc, char **argv)
{
	static const struct option options[] = {
		{ "by", required_argument, NULL, OPTION_BY },
		{ "top", required_argument, NULL, OPTION_TOP },
		{ "slowest", required_argument, NULL, OPTION_SLOWEST },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "csv", no_argument, NULL, OPTION_CSV },
		SELECTION_OPTIONS,
		{ NULL },
	};
	struct request request = { 0 };
	int status =
		parse_options(&report_command, argc, argv, options, false, handle_option, &request);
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

const struct command report_command = {
	.name = "report",
	.summary = "show where the time went in a capture",
	/* clang-format off */
	.help = "Usage: nnsnoop report [OPTION]... [FILE]...\n\n"
		"Prints each network's rate and latency, and its layers by total time. FILE is a\n"
		"capture, plain or gzip (default " DEFAULT_CAPTURE "); - is standard input.\n\n"
		"      --by WHAT       layer (default), operator, backend, thread, role or block\n"
		"      --top N         only each network's first N rows\n"
		"      --slowest N     list the N slowest inferences, and the layers to blame\n"
		SELECTION_HELP
		"      --json          print JSON\n"
		"      --csv           print the rows as CSV\n"
		"  -h, --help          show this help\n\n"
		"Examples:\n"
		"  nnsnoop report --skip 5 --top 10 --slowest 3 run.data\n"
		"  ssh board cat run.data.gz | nnsnoop report --by operator -\n",
	/* clang-format on */
	.run = run_report,
};
