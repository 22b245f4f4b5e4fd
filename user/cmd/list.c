// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdlib.h>
#include <unistd.h>

#include "capture/inventory.h"
#include "cmd/command.h"
#include "report/json.h"
#include "report/plan_report.h"
#include "report/terminal.h"
#include "util/error.h"
#include "util/file.h"

#define OPTION_JSON FIRST_LONG_OPTION

static int list_library(const char *path)
{
	struct plan *plan;
	int fd = open_regular_file(path);
	int err = fd < 0 ? fd : plan_derive(fd, &plan);

	if (fd >= 0)
		close(fd);
	if (err)
		return fail(-err, "%s: %s", path, error_text());
	print_plan(stdout, path, plan);
	free(plan);
	return 0;
}

/* A long text moves the later columns along, because a path is no use with a part left out. */
static void print_cell(const char *text, int width)
{
	print_padded(stdout, text, max(width, text_columns(text)));
	fputs("  ", stdout);
}

static void print_line(const char *pid, const struct inventory_row *row, const char *status)
{
	printf("%7s  ", pid);
	print_cell(row->command, 15);
	print_cell(row->cgroup, 24);
	print_cell(row->runtime, 7);
	print_cell(row->version, 7);
	print_cell(row->library, 42);
	fputs(status, stdout);
	if (row->refusal || row->missing)
		print_fitted(stdout, row->refusal ?: row->missing, INT_MAX);
	putchar('\n');
}

static void print_text_row(const struct inventory_row *row, void *nr_rows)
{
	static const struct inventory_row titles = { 0,		"COMMAND", "CGROUP",
						     "LIBRARY", "RUNTIME", "VERSION" };
	char pid[16];

	if (!(*(size_t *)nr_rows)++)
		print_line("PID", &titles, "STATUS");
	snprintf(pid, sizeof(pid), "%d", row->pid);
	print_line(pid, row,
		   row->refusal ? "not traceable: " :
		   row->missing ? "traceable, without " :
				  "traceable");
}

static void print_json_row(const struct inventory_row *row, void *nr_rows)
{
	const char *const fields[][2] = {
		{ "command", row->command }, { "cgroup", row->cgroup },
		{ "library", row->library }, { "runtime", row->runtime },
		{ "version", row->version }, { "reason", row->refusal },
		{ "missing", row->missing },
	};

	printf("%s\n  {\"pid\": %d, \"traceable\": %s", (*(size_t *)nr_rows)++ ? "," : "[",
	       row->pid, row->refusal ? "false" : "true");
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		printf(", \"%s\": ", fields[i][0]);
		json_string(stdout, fields[i][1]);
	}
	putchar('}');
}

static int list_processes(bool as_json)
{
	size_t nr_rows = 0, nr_hidden;
	int err = inventory_take(as_json ? print_json_row : print_text_row, &nr_rows, &nr_hidden);

	if (err)
		return err;
	if (as_json)
		puts(nr_rows ? "\n]" : "[]");
	else if (!nr_rows)
		notice("no process has a supported runtime loaded");
	if (nr_hidden)
		notice("%zu process%s could not be looked at%s", nr_hidden,
		       nr_hidden == 1 ? "" : "es",
		       geteuid() ? "; use sudo, or give CAP_SYS_PTRACE" : "");
	return 0;
}

static int handle_option(const struct argument *argument, void *as_json)
{
	*(bool *)as_json = true;
	return 0;
}

static int run_list(int argc, char **argv)
{
	bool as_json = false;
	int status = parse_options(&list_command, argc, argv, handle_option, &as_json);
	int err;

	if (status >= 0)
		return status;
	if (argc - optind > !as_json) {
		error_set("give one library, or --json, or neither");
		return usage_error(&list_command);
	}
	err = optind < argc ? list_library(argv[optind]) : list_processes(as_json);
	return err ? command_error() : finish_command(0, "the list");
}

/* clang-format off */
static const struct command_option list_options[] = {
	{ "json", OPTION_JSON, NULL, "print the processes as JSON" },
	{ NULL },
};
/* clang-format on */

const struct command list_command = {
	.name = "list",
	.summary = "show what can be traced",
	.usage = "Usage: nnsnoop list [--json]\n"
		 "       nnsnoop list LIBRARY\n\n"
		 "Shows each process that has a supported runtime, and whether it can be traced.\n"
		 "With a library or program of either architecture, prints what nnsnoop derives\n"
		 "from it: runtime, version, probe sites and offsets, and anything missing.\n",
	.options = list_options,
	.examples = "  sudo nnsnoop list\n"
		    "  nnsnoop list /usr/lib/x86_64-linux-gnu/libarmnn.so.22\n",
	.run = run_list,
};
