// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/command.h"
#include "cmd/reading.h"
#include "report/diff_text.h"
#include "util/error.h"

/* Each median is known to within 1%. */
#define MIN_FLOOR 0.02

enum {
	EXIT_REGRESSION = 3,
	EXIT_CANNOT_TELL = 4,
};

enum {
	OPTION_BY = 0x100,
	OPTION_ALL,
	OPTION_FAIL_OVER,
};

struct diff_options {
	struct selection selection;
	struct diff_view view;
	bool has_limit;
	double limit;
};

static int parse_percentage(const char *text, double *fraction)
{
	size_t length = strspn(text, "0123456789.");
	char *end;

	*fraction = strtod(text, &end) / 100;
	if (!length || end != text + length || (*end && strcmp(end, "%") != 0))
		return fail(EINVAL, "'%s' is not a percentage like 5%%", text);
	return 0;
}

static int handle_option(int option, const char *value, void *context)
{
	struct diff_options *options = context;

	switch (option) {
	case OPTION_BY:
		return parse_group_by(value, &options->view.by);
	case OPTION_ALL:
		options->view.all = true;
		return 0;
	case OPTION_FAIL_OVER:
		options->has_limit = true;
		return parse_percentage(value, &options->limit);
	default:
		return parse_selection(&options->selection, option, value);
	}
}

static int check_pair(const struct pair *pair, double limit)
{
	double ratio = change_ratio(&pair->latency);
	enum verdict verdict = pair->latency.verdict;
	u32 number = pair->numbers[SIDE_A];

	if (verdict == VERDICT_TOO_FEW || verdict == VERDICT_REMOVED) {
		notice("cannot judge network %u of A: %s", number,
		       verdict == VERDICT_REMOVED ? "nothing like it finished an inference in B" :
						    "too few samples; record more inferences");
		return EXIT_CANNOT_TELL;
	}
	if (verdict == VERDICT_NOISY && ratio > limit)
		notice("network %u of A passes: it takes %.1f%% longer in B, but within the noise",
		       number, 100 * ratio);
	if (verdict != VERDICT_SLOWER || ratio <= limit)
		return 0;
	notice("network %u of A takes %.1f%% longer in B, over the limit of %g%%", number,
	       100 * ratio, 100 * limit);
	return EXIT_REGRESSION;
}

static int check_limit(const struct diff *diff, double limit)
{
	int status = 0;

	if (!diff->nr_pairs || !diff->pairs[0].sides[SIDE_A]) {
		notice("cannot judge: A has no finished inference");
		return EXIT_CANNOT_TELL;
	}
	for (size_t i = 0; i < diff->nr_pairs; i++) {
		int result = check_pair(&diff->pairs[i], limit);

		if (result && status != EXIT_REGRESSION)
			status = result;
	}
	return status;
}

static int compare(const struct diff_options *options, const struct stats *a, const struct stats *b)
{
	double floor = options->has_limit ? fmin(fmax(options->limit, MIN_FLOOR), DEFAULT_FLOOR) :
					    DEFAULT_FLOOR;
	struct diff diff;
	int status = 0;

	if (diff_build(&diff, a, b, floor) || print_diff(&options->view, &diff))
		status = command_error();
	else if (options->has_limit)
		status = check_limit(&diff, options->limit);
	diff_clear(&diff);
	return status;
}

static int check_operands(char **paths, int count)
{
	if (count != 2)
		return fail(EINVAL, "diff compares two captures, not %d", count);
	if (!strcmp(paths[0], "-") && !strcmp(paths[1], "-"))
		return fail(EINVAL, "only one capture can come from standard input");
	return 0;
}

static int run_diff(int argc, char **argv)
{
	static const struct option table[] = {
		{ "by", required_argument, NULL, OPTION_BY },
		{ "all", no_argument, NULL, OPTION_ALL },
		{ "fail-over", required_argument, NULL, OPTION_FAIL_OVER },
		SELECTION_OPTIONS,
		{ NULL },
	};
	struct diff_options options = { 0 };
	int status =
		parse_options(&diff_command, argc, argv, table, false, handle_option, &options);
	struct stats a, b;

	if (status >= 0)
		return status;
	if (check_operands(argv + optind, argc - optind))
		return usage_error(&diff_command);
	terminal_init(&options.view.terminal, stdout);
	stats_init(&a);
	stats_init(&b);
	if (read_stats(argv + optind, 1, &options.selection, &a) ||
	    read_stats(argv + optind + 1, 1, &options.selection, &b))
		status = command_error();
	else
		status = compare(&options, &a, &b);
	stats_clear(&a);
	stats_clear(&b);
	return status;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "show what got slower or faster between two captures",
	.help = "Usage: nnsnoop diff [OPTIONS] A B\n\n"
		"Pairs networks and layers by name and structure, and shows how B differs from A.\n\n"
		"      --by KEY        layer (default), operator, backend, thread, role or block\n"
		"      --all           show unchanged rows too\n"
		"      --fail-over N%  exit with 3 if a median latency grew by more than N% and\n"
		"                      the noise, or with 4 if that cannot be told\n" SELECTION_HELP
		"  -h, --help          show this help\n\n"
		"Examples:\n"
		"  nnsnoop diff --by operator float.data int8.data\n"
		"  nnsnoop diff --skip 3 --fail-over 5% before.data after.data\n",
	.run = run_diff,
};
