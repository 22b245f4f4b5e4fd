// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/help.h"

#include <stdio.h>
#include <string.h>

#define TEXT_COLUMN 25
#define LINE_WIDTH  80

const struct command_option help_option = { "help", 'h', NULL, "show this help" };

static void print_option(const struct command_option *option)
{
	int used = has_letter(option) ? printf("  -%c, ", option->id) : printf("%6s", "");

	used += printf("--%s%s%s", option->name, option->value ? " " : "", option->value ?: "");
	if (used + 2 > TEXT_COLUMN)
		used = LINE_WIDTH;
	else
		used += printf("%*s", TEXT_COLUMN - 1 - used, "");
	for (const char *word = option->help; *word; word += strspn(word, " ")) {
		int length = (int)strcspn(word, " ");

		if (used + 1 + length > LINE_WIDTH)
			used = printf("\n%*s", TEXT_COLUMN - 1, "") - 1;
		used += printf(" %.*s", length, word);
		word += length;
	}
	putchar('\n');
}

int print_help(const struct command *command)
{
	printf("%s\nOptions:\n", command->usage);
	for (const struct command_option *option = command->options; option->name; option++)
		print_option(option);
	print_option(&help_option);
	printf("\nExamples:\n%s", command->examples);
	return finish_command(0, "the help");
}
