// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/command.h"

#include <stdio.h>
#include <string.h>

#include "cmd/help.h"
#include "report/terminal.h"
#include "util/error.h"

#define MAX_OPTIONS 48

/* A command's options in the two forms that getopt_long() takes. */
struct getopt_tables {
	struct option words[MAX_OPTIONS + 2];
	char letters[2 * MAX_OPTIONS + 4];
	size_t count;
};

int usage_error(const struct command *command)
{
	notice("%s; see 'nnsnoop %s --help'", error_text(), command->name);
	return EXIT_USAGE;
}

int command_error(void)
{
	notice("%s", error_text());
	return EXIT_ERROR;
}

int finish_command(int status, const char *what)
{
	return finish_output(stdout, what) ? command_error() : status;
}

static void add_option(struct getopt_tables *tables, const struct command_option *option)
{
	char *end = tables->letters + strlen(tables->letters);

	tables->words[tables->count++] =
		(struct option){ option->name, option->value ? required_argument : no_argument,
				 NULL, option->id };
	if (!has_letter(option))
		return;
	end[0] = (char)option->id;
	end[1] = option->value ? ':' : '\0';
}

static const char *name_of(const struct getopt_tables *tables, int id)
{
	const struct option *option = tables->words;

	while (option->name && option->val != id)
		option++;
	return option->name;
}

/* @word is the last that getopt finished, so it is the one at fault only for a long option. */
static int fail_bad_option(const struct getopt_tables *tables, const char *word)
{
	size_t length, matches = 0;

	if (optopt && name_of(tables, optopt))
		return fail(EINVAL, "--%s takes no value", name_of(tables, optopt));
	if (optopt)
		return fail(EINVAL, "unknown option '-%c'", optopt);
	length = strcspn(word + 2, "=");
	for (size_t i = 0; i < tables->count; i++)
		matches += !strncmp(tables->words[i].name, word + 2, length);
	return fail(EINVAL, "%s option '%s'", matches > 1 ? "ambiguous" : "unknown", word);
}

int parse_options(const struct command *command, int argc, char **argv,
		  int (*handle)(const struct argument *argument, void *context), void *context)
{
	struct getopt_tables tables = { .letters = "+:" };
	const char *letters = tables.letters + !command->runs_a_program;
	int id, err;

	while (tables.count < MAX_OPTIONS && command->options[tables.count].name)
		add_option(&tables, &command->options[tables.count]);
	add_option(&tables, &help_option);
	while ((id = getopt_long(argc, argv, letters, tables.words, NULL)) != -1) {
		if (id == help_option.id)
			return print_help(command);
		if (id == '?')
			err = fail_bad_option(&tables, argv[optind - 1]);
		else if (id == ':')
			err = fail(EINVAL, "--%s needs a value", name_of(&tables, optopt));
		else
			err = handle(&(struct argument){ id, name_of(&tables, id), optarg },
				     context);
		if (err)
			return err == -ENOMEM ? command_error() : usage_error(command);
	}
	return -1;
}
