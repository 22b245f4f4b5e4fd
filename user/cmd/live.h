/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the commands that trace live processes share: their options and their exit status. */
#ifndef NNSNOOP_CMD_LIVE_H
#define NNSNOOP_CMD_LIVE_H

#include "capture/session.h"
#include "cmd/command.h"

enum {
	OPTION_LIBRARY = 0x100,
	OPTION_BUFFER,
	OPTION_COMM,
	OPTION_CGROUP,
	OPTION_USER,
	OPTION_LEVEL,
	OPTION_SAMPLE,
	OPTION_INFERENCE,
	OPTION_SPAN,
	FIRST_COMMAND_OPTION,
};

/* clang-format off */
#define LIVE_OPTIONS \
	{ "pid", required_argument, NULL, 'p' }, \
	{ "all", no_argument, NULL, 'a' }, \
	{ "comm", required_argument, NULL, OPTION_COMM }, \
	{ "cgroup", required_argument, NULL, OPTION_CGROUP }, \
	{ "user", required_argument, NULL, OPTION_USER }, \
	{ "duration", required_argument, NULL, 'd' }, \
	{ "library", required_argument, NULL, OPTION_LIBRARY }, \
	{ "buffer", required_argument, NULL, OPTION_BUFFER }
#define LEVEL_OPTION \
	{ "level", required_argument, NULL, OPTION_LEVEL }, \
	{ "sample", required_argument, NULL, OPTION_SAMPLE }, \
	{ "inference", required_argument, NULL, OPTION_INFERENCE }, \
	{ "span", required_argument, NULL, OPTION_SPAN }
/* clang-format on */

#define LEVEL_OPTION_HELP                                                                   \
	"      --level LEVEL       layer (default), or inference for no per-layer probes\n" \
	"      --sample WINDOW/PERIOD   per-layer probes only part of the time: 1s/60s\n"   \
	"      --inference FILE:SYMBOL  each call of these functions is an inference\n"     \
	"      --span FILE:SYMBOL       each call of these functions is an execution\n"

#define LIVE_OPTIONS_HELP                                                             \
	"  -p, --pid PID[,PID...]  trace running processes\n"                         \
	"  -a, --all               trace every process, and those that start later\n" \
	"      --comm NAME         like -a, but only processes of this name\n"        \
	"      --cgroup PATH       like -a, but only in or below this cgroup\n"       \
	"      --user NAME         run the command as this user\n"                    \
	"  -d, --duration TIME     stop after this long: 500ms, 10s, 5m\n"            \
	"      --library PATH      also probe this copy of the runtime\n"             \
	"      --buffer SIZE       ring buffer per CPU (default: 4M, less past 16 CPUs)\n"

int handle_live_option(struct session_options *options, int option, const char *value);
/* Takes the command that follows the options, if any, and checks that there is one kind of target.
 */
int take_live_operands(struct session_options *options, char **operands);
/* Prints the error if @err is one, closes the session, and returns the exit status. */
int finish_live_command(struct session *session, int err);
/* Says on standard error how many inferences have layers, if they were sampled. */
void report_sampling(const struct session *session);
/* Says on standard error what was lost, if anything. */
void report_losses(const struct capture_totals *totals);

#endif
