// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/dump.h"

#include "cmd/command.h"
#include "timeline/check.h"
#include "util/error.h"

static int choose_mode(const struct argument *argument, void *context)
{
	int *mode = context;

	if (*mode && *mode != argument->id)
		return fail(EINVAL, "give --tables or --check, not both");
	*mode = argument->id;
	return 0;
}

static int run_dump(int argc, char **argv)
{
	int mode = 0;
	int status = parse_options(&dump_command, argc, argv, choose_mode, &mode);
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
	if (status < 0)
		return command_error();
	return finish_command(status ? EXIT_ERROR : 0, "the dump");
}

/* clang-format off */
static const struct command_option dump_options[] = {
	{ "tables", 't', NULL,
	  "print labels, entities, event classes, relationships and events" },
	{ "check", 'c', NULL,
	  "verify references, uniqueness and pairing; exit with 1 on a problem" },
	{ NULL },
};
/* clang-format on */

const struct command dump_command = {
	.name = "dump",
	.summary = "list or verify the packets and messages of a capture",
	.usage = "Usage: nnsnoop dump [--tables | --check] [FILE]\n\n"
		 "Prints every packet and message with its offset, and labels as text.\n"
		 "FILE is a capture, plain or gzip (default " DEFAULT_CAPTURE
		 "); - is standard input.\n",
	.options = dump_options,
	.examples = "  nnsnoop dump run.data | less\n"
		    "  nnsnoop dump --check run.data\n",
	.run = run_dump,
};
