// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <unistd.h>

#include "capture/libraries.h"
#include "cmd/command.h"
#include "report/plan_report.h"
#include "report/terminal.h"
#include "util/error.h"

static int list_library(const char *path)
{
	struct stat status;
	struct plan *plan;
	int fd = open_regular_file(path, &status);
	int err = fd < 0 ? fd : plan_derive(fd, &plan);

	if (fd >= 0)
		close(fd);
	if (err)
		return fail(-err, "%s: %s", path, error_text());
	print_plan(stdout, path, plan);
	free(plan);
	return 0;
}

static int run_list(int argc, char **argv)
{
	static const struct option options[] = { { NULL } };
	int status = parse_options(&list_command, argc, argv, options, false, NULL, NULL);

	if (status >= 0)
		return status;
	if (argc - optind != 1) {
		error_set("give one library");
		return usage_error(&list_command);
	}
	return list_library(argv[optind]) || finish_output(stdout, "the list") ? command_error() :
										 0;
}

const struct command list_command = {
	.name = "list",
	.summary = "show what can be traced",
	.help = "Usage: nnsnoop list LIBRARY\n\n"
		"Prints what nnsnoop derives from a library or program of either architecture:\n"
		"its runtime, version, probe sites and offsets, and anything missing.\n\n"
		"Example:\n"
		"  nnsnoop list /usr/lib/x86_64-linux-gnu/libarmnn.so.22\n",
	.run = run_list,
};
