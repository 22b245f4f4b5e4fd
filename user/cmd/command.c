// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/command.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "util/error.h"
#include "util/text.h"

#define MAX_OPTIONS 48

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

static void list_options(const struct option *options, struct option *all, char *letters)
{
	size_t count = 0;

	letters += strlen(letters);
	for (; options[count].name && count < MAX_OPTIONS; count++) {
		all[count] = options[count];
		if (options[count].val > 127 || !isalpha(options[count].val))
			continue;
		*letters++ = (char)options[count].val;
		if (options[count].has_arg == required_argument)
			*letters++ = ':';
	}
	all[count] = (struct option){ "help", no_argument, NULL, 'h' };
}

static int fail_unknown_option(const char *word)
{
	if (optopt && !starts_with(word, "--"))
		return fail(EINVAL, "unknown option '-%c'", optopt);
	return fail(EINVAL, "unknown option '%s'", word);
}

int parse_options(const struct command *command, int argc, char **argv,
		  const struct option *options, bool stop_at_operand,
		  int (*handle)(int option, const char *value, void *context), void *context)
{
	struct option all[MAX_OPTIONS + 2] = { 0 };
	char letters[2 * MAX_OPTIONS + 4] = "+:h";
	int option, err;

	list_options(options, all, letters);
	while ((option = getopt_long(argc, argv, letters + !stop_at_operand, all, NULL)) != -1) {
		if (option == 'h') {
			fputs(command->help, stdout);
			return 0;
		}
		if (option == '?')
			err = fail_unknown_option(argv[optind - 1]);
		else if (option == ':')
			err = fail(EINVAL, "option '%s' needs a value", argv[optind - 1]);
		else
			err = handle(option, optarg, context);
		if (err)
			return usage_error(command);
	}
	return -1;
}
