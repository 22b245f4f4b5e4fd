/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NNSNOOP_CMD_HELP_H
#define NNSNOOP_CMD_HELP_H

#include "cmd/command.h"

/* What every command has after its own options. */
extern const struct command_option help_option;

/* Returns the exit status. */
int print_help(const struct command *command);

#endif
