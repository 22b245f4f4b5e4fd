// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdio.h>
#include <string.h>

#include "cmd/command.h"
#include "cmd/help.h"
#include "util/error.h"

static const struct command *const commands[] = {
	&record_command, &top_command,	  &bridge_command, &list_command,     &report_command,
	&diff_command,	 &export_command, &dump_command,   &selftest_command,
};

static void print_usage(FILE *out)
{
	fputs("Usage: nnsnoop COMMAND [OPTIONS]\n"
	      "       nnsnoop --help | --version\n\n"
	      "Shows where a neural-network runtime spends its time, layer by layer.\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\n'nnsnoop COMMAND --help' gives options and examples.\n", out);
}

static bool asks_for_help(const char *word)
{
	return !strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help");
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i]->name))
			return commands[i];
	notice("unknown %s '%s'; see 'nnsnoop --help'", *name == '-' ? "option" : "command", name);
	return NULL;
}

int main(int argc, char **argv)
{
	const struct command *command;

	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		puts("nnsnoop " NNSNOOP_VERSION);
		return finish_command(0, "the version");
	}
	if (!asks_for_help(argv[1])) {
		command = find_command(argv[1]);
		return command ? command->run(argc - 1, argv + 1) : EXIT_USAGE;
	}
	if (argc == 2 || asks_for_help(argv[2])) {
		print_usage(stdout);
		return finish_command(0, "the help");
	}
	command = find_command(argv[2]);
	return command ? print_help(command) : EXIT_USAGE;
}
