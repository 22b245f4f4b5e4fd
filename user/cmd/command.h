/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What commands share: their table entry, exit statuses and option errors. */
#ifndef NNSNOOP_CMD_COMMAND_H
#define NNSNOOP_CMD_COMMAND_H

#include <getopt.h>

#include "util/base.h"

#define DEFAULT_CAPTURE "nnsnoop.data"

enum {
	EXIT_ERROR = 1,
	EXIT_USAGE = 2,
};

struct command {
	const char *name;
	const char *summary;
	const char *help;
	/* argv[0] is the command's name. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

extern const struct command bridge_command;
extern const struct command list_command;
extern const struct command record_command;
extern const struct command top_command;
extern const struct command report_command;
extern const struct command diff_command;
extern const struct command export_command;
extern const struct command dump_command;
extern const struct command selftest_command;

/*
 * Passes each option to @handle, which returns 0 or fails. Short options are the entries of
 * @options whose value is a letter. With @stop_at_operand, what follows the first operand is left
 * alone. Returns -1 to go on, with the operands from argv[optind]; else the exit status, after
 * printing the help or an error.
 */
int parse_options(const struct command *command, int argc, char **argv,
		  const struct option *options, bool stop_at_operand,
		  int (*handle)(int option, const char *value, void *context), void *context);

/* These print the message left by fail(), and return the exit status. */
int usage_error(const struct command *command);
int command_error(void);

#endif
