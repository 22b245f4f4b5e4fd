// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/dump.h"

#include <string.h>

#include "cmd/command.h"
#include "timeline/check.h"
#include "util/error.h"

static int choose_mode(int option, const char *value, void *context)
{
	int *mode = context;

	if (*mode && *mode != option)
		return fail(EINVAL, "give --tables or --check, not both");
	*mode = option;
	return 0;
}

static int run_dump(int argc, char **argv)
{
	static const struct option options[] = {
		{ "tables", no_argument, NULL, 't' },
		{ "check", no_argument, NULL, 'c' },
		{ NULL },
	};
	int mode = 0;
	int status = parse_options(&dump_command, argc, argv, options, false, choose_mode, &mode);
	const char *path;

	if (status >= 0)
		return status;
	if (argc - optind > 1) {
		error_set("dump reads one capture, not %d", argc - optind);
		return usage_error(&dump_command);
	}
	path = optind < argc ? argv[optind] : DEFAULT_CAPTURE;
	if (mode == 'c')
		status = timeline_check(path, stdout);
	else
		status = mode == 't' ? dump_tables(path, stdout) : dump_listing(path, stdout);
	if (fflush(stdout) && status >= 0)
		status = fail(errno, "cannot write the dump: %s", strerror(errno));
	if (status < 0)
		return command_error();
	return status ? EXIT_ERROR : 0;
}

const struct command dump_command = {
	.name = "dump",
	.summary = "list or verify the packets and messages of a capture",
	.help = "Usage: nnsnoop dump [--tables | --check] [FILE]\n\n"
		"Prints every packet and message with its offset, and labels as text.\n"
		"FILE is a capture, plain or gzip (default " DEFAULT_CAPTURE
		"); - is standard input.\n\n"
		"  -t, --tables  print labels, entities, event classes, relationships and events\n"
		"  -c, --check   verify references, uniqueness and pairing; exit 1 on a problem\n"
		"  -h, --help    show this help\n\n"
		"Examples:\n"
		"  nnsnoop dump run.data | less\n"
		"  nnsnoop dump --check run.data\n",
	.run = run_dump,
};
