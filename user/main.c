// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdio.h>
#include <string.h>

#include "cmd/command.h"
#include "util/error.h"

static const struct command *const commands[] = {
	&record_command, &top_command,	  &bridge_command, &list_command,     &report_command,
	&diff_command,	 &export_command, &dump_command,   &selftest_command,
};

static void print_usage(FILE *out)
{
	fputs("Usage: nnsnoop COMMAND [OPTIONS]\n\n"
	      "Shows where a neural-network runtime spends its time, layer by layer.\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\n'nnsnoop COMMAND --help' gives options and examples.\n", out);
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		print_usage(stdout);
		return 0;
	}
	if (!strcmp(argv[1], "--version")) {
		puts("nnsnoop " NNSNOOP_VERSION);
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(argv[1], commands[i]->name))
			return commands[i]->run(argc - 1, argv + 1);
	notice("unknown command '%s'; see 'nnsnoop --help'", argv[1]);
	return EXIT_USAGE;
}
