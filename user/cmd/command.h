/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What commands share: their table entry, exit statuses and option errors. */
#ifndef NNSNOOP_CMD_COMMAND_H
#define NNSNOOP_CMD_COMMAND_H

#include <getopt.h>

#include "cmd/values.h"

#define DEFAULT_CAPTURE "nnsnoop.data"
/* Options that have no letter are numbered from here. */
#define FIRST_LONG_OPTION 0x100

enum {
	EXIT_ERROR = 1,
	EXIT_USAGE = 2,
};

/* Both the parser and --help are made from these. */
struct command_option {
	const char *name;
	int id;		   /* its letter, if it has one */
	const char *value; /* what the help calls it; NULL if it takes none */
	const char *help;
};

static inline bool has_letter(const struct command_option *option)
{
	return option->id < FIRST_LONG_OPTION;
}

struct command {
	const char *name;
	const char *summary;
	const char *usage;
	const struct command_option *options; /* ends with a NULL name */
	const char *examples;
	bool runs_a_program; /* so what follows the first operand is left alone */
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
 * Passes each option to @handle, which returns 0 or fails. Returns -1 to go on, with the operands
 * from argv[optind]; else the exit status, after printing the help or an error.
 */
int parse_options(const struct command *command, int argc, char **argv,
		  int (*handle)(const struct argument *argument, void *context), void *context);

/* Returns @status, unless @what could not be written to standard output. */
int finish_command(int status, const char *what);

/* These print the message left by fail(), and return the exit status. */
int usage_error(const struct command *command);
int command_error(void);

#endif
