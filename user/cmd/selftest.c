// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdio.h>
#include <string.h>

#include "cmd/command.h"
#include "selftest/init.h"
#include "selftest/tap.h"
#include "util/units.h"

#define DEFAULT_TIMEOUT_NS (30 * NSEC_PER_SEC)

struct request {
	bool lists;
	u64 timeout_ns;
	char **names;
	size_t count;
};

static int handle_option(const struct argument *argument, void *context)
{
	struct request *options = context;

	if (argument->id == 'l') {
		options->lists = true;
		return 0;
	}
	return take_positive_time(argument, &options->timeout_ns);
}

/* Case number @index of those chosen, or NULL if its name is unknown. */
static const struct selftest_case *chosen(const struct request *options, size_t index)
{
	if (!options->names)
		return &selftest_cases[index];
	for (size_t i = 0; i < nr_selftest_cases; i++)
		if (!strcmp(selftest_cases[i].name, options->names[index]))
			return &selftest_cases[i];
	return NULL;
}

static int list_cases(const struct request *options)
{
	for (size_t i = 0; i < options->count; i++)
		printf("%-17s %s\n", chosen(options, i)->name, chosen(options, i)->summary);
	return 0;
}

static int run_cases(const struct request *options)
{
	struct outcome outcome;
	struct tally tally;

	tap_begin(&tally, options->count);
	for (size_t i = 0; i < options->count; i++) {
		run_isolated(chosen(options, i), options->timeout_ns, &outcome);
		tap_add(&tally, chosen(options, i)->name, &outcome);
	}
	return tap_end(&tally);
}

static int parse_and_run(int argc, char **argv)
{
	struct request options = { .timeout_ns = DEFAULT_TIMEOUT_NS };
	int status = parse_options(&selftest_command, argc, argv, handle_option, &options);

	if (status >= 0)
		return status;
	options.names = optind < argc ? argv + optind : NULL;
	options.count = options.names ? (size_t)(argc - optind) : nr_selftest_cases;
	for (size_t i = 0; options.names && i < options.count; i++) {
		if (!chosen(&options, i)) {
			notice("no case is named '%s'; see 'nnsnoop selftest --list'",
			       options.names[i]);
			return EXIT_USAGE;
		}
	}
	status = options.lists ? list_cases(&options) : run_cases(&options);
	return finish_command(status, "the results");
}

static int run_selftest(int argc, char **argv)
{
	bool is_init = init_prepare();
	int status = parse_and_run(argc, argv);

	if (is_init)
		init_power_off(status);
	return status;
}

/* clang-format off */
static const struct command_option selftest_options[] = {
	{ "list", 'l', NULL, "name the cases instead of running them" },
	{ "timeout", 't', "TIME", "fail a case that takes longer (default: 30s)" },
	{ NULL },
};
/* clang-format on */

const struct command selftest_command = {
	.name = "selftest",
	.summary = "check that this kernel can trace",
	.usage = "Usage: nnsnoop selftest [OPTIONS] [CASE...]\n\n"
		 "Traces a subject that is built into nnsnoop, and prints the results as TAP 13.\n"
		 "Exits with 0, with 1 if a case failed, or with 4 if all were skipped.\n",
	.options = selftest_options,
	.examples = "  sudo nnsnoop selftest\n"
		    "  sudo nnsnoop selftest uprobe-hit detach\n",
	.run = run_selftest,
};
