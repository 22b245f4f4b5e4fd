// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdio.h>
#include <string.h>

#include "cmd/command.h"
#include "report/terminal.h"
#include "selftest/init.h"
#include "selftest/tap.h"
#include "util/units.h"

#define DEFAULT_TIMEOUT_NS (30 * NSEC_PER_SEC)

struct selftest_options {
	bool lists;
	u64 timeout_ns;
	char **names;
	size_t count;
};

static int handle_option(int option, const char *value, void *context)
{
	struct selftest_options *options = context;

	if (option == 'l') {
		options->lists = true;
		return 0;
	}
	return parse_duration(value, &options->timeout_ns) ?:
		       expect(options->timeout_ns, "--timeout must be above zero");
}

/* Case number @index of those chosen, or NULL if its name is unknown. */
static const struct selftest_case *chosen(const struct selftest_options *options, size_t index)
{
	if (!options->names)
		return &selftest_cases[index];
	for (size_t i = 0; i < nr_selftest_cases; i++)
		if (!strcmp(selftest_cases[i].name, options->names[index]))
			return &selftest_cases[i];
	return NULL;
}

static int list_cases(const struct selftest_options *options)
{
	for (size_t i = 0; i < options->count; i++)
		printf("%-17s %s\n", chosen(options, i)->name, chosen(options, i)->summary);
	return 0;
}

static int run_cases(const struct selftest_options *options)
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
	static const struct option table[] = {
		{ "list", no_argument, NULL, 'l' },
		{ "timeout", required_argument, NULL, 't' },
		{ NULL },
	};
	struct selftest_options options = { .timeout_ns = DEFAULT_TIMEOUT_NS };
	int status =
		parse_options(&selftest_command, argc, argv, table, false, handle_option, &options);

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
	return finish_output(stdout, "the results") ? command_error() : status;
}

static int run_selftest(int argc, char **argv)
{
	bool is_init = init_prepare();
	int status = parse_and_run(argc, argv);

	if (is_init)
		init_power_off(status);
	return status;
}

const struct command selftest_command = {
	.name = "selftest",
	.summary = "check that this kernel can trace",
	.help = "Usage: nnsnoop selftest [OPTIONS] [CASE...]\n\n"
		"Traces a subject that is built into nnsnoop, and prints the results as TAP 13.\n"
		"Exits with 0, with 1 if a case failed, or with 4 if all were skipped.\n\n"
		"  -l, --list          name the cases instead of running them\n"
		"  -t, --timeout TIME  fail a case that takes longer (default: 30s)\n\n"
		"Examples:\n"
		"  sudo nnsnoop selftest\n"
		"  sudo nnsnoop selftest uprobe-hit detach\n",
	.run = run_selftest,
};
