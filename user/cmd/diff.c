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
	OPTION_ALL = FIRST_READER_OPTION,
	OPTION_FAIL_OVER,
};

struct comparison {
	struct selection selection;
	struct diff_view view;
	bool has_limit;
	double limit;
};

static int take_percentage(const struct argument *argument, double *fraction)
{
	const char *text = argument->value;
	size_t length = strspn(text, "0123456789.");
	char *end;

	*fraction = strtod(text, &end) / 100;
	if (!length || end != text + length || (*end && strcmp(end, "%") != 0))
		return refuse_value(argument, "a percentage like 5%");
	return 0;
}

static int handle_option(const struct argument *argument, void *context)
{
	struct comparison *options = context;

	switch (argument->id) {
	case OPTION_BY:
		return parse_grouping(&options->view.by, argument);
	case OPTION_ALL:
		options->view.all = true;
		return 0;
	case OPTION_FAIL_OVER:
		options->has_limit = true;
		return take_percentage(argument, &options->limit);
	default:
		return parse_selection(&options->selection, argument);
	}
}

static int check_pair(const struct pair *pair, double limit)
{
	double ratio = change_ratio(&pair->latency);
	enum verdict verdict = pair->latency.verdict;
	u64 number = pair->sides[SIDE_A]->network->id;

	if (verdict == VERDICT_TOO_FEW || verdict == VERDICT_REMOVED) {
		notice("cannot judge network %llu of A: %s", number,
		       verdict == VERDICT_REMOVED ? "nothing like it finished an inference in B" :
						    "too few samples; record more inferences");
		return EXIT_CANNOT_TELL;
	}
	if (verdict == VERDICT_NOISY && ratio > limit)
		notice("network %llu of A passes: it takes %.1f%% longer in B, but within the noise",
		       number, 100 * ratio);
	if (verdict != VERDICT_SLOWER || ratio <= limit)
		return 0;
	notice("network %llu of A takes %.1f%% longer in B, over the limit of %g%%", number,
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
	for (size_t i = 0; i < diff->nr_pairs && diff->pairs[i].sides[SIDE_A]; i++) {
		int result = check_pair(&diff->pairs[i], limit);

		if (result && status != EXIT_REGRESSION)
			status = result;
	}
	return status;
}

static int compare(const struct comparison *options, const struct stats *a, const struct stats *b)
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
	struct comparison options = { 0 };
	int status = parse_options(&diff_command, argc, argv, handle_option, &options);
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

/* clang-format off */
static const struct command_option diff_options[] = {
	GROUPING_OPTION,
	{ "all", OPTION_ALL, NULL, "show unchanged rows too" },
	{ "fail-over", OPTION_FAIL_OVER, "N%",
	  "exit with 3 if a median latency grew by more than N% and the noise, "
	  "or with 4 if that cannot be told" },
	SELECTION_OPTIONS,
	{ NULL },
};
/* clang-format on */

const struct command diff_command = {
	.name = "diff",
	.summary = "show what got slower or faster between two captures",
	.usage =
		"Usage: nnsnoop diff [OPTIONS] A B\n\n"
		"Pairs networks and layers by name and structure, and shows how B differs from A.\n"
		"A and B are captures, plain or gzip; - is standard input.\n",
	.options = diff_options,
	.examples = "  nnsnoop diff --by operator float.data int8.data\n"
		    "  nnsnoop diff --skip 3 --fail-over 5% before.data after.data\n",
	.run = run_diff,
};
