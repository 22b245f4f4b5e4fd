/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the commands that trace live processes share: their options and their exit status. */
#ifndef NNSNOOP_CMD_LIVE_H
#define NNSNOOP_CMD_LIVE_H

#include "capture/session.h"
#include "cmd/command.h"

enum {
	OPTION_LIBRARY = FIRST_LONG_OPTION,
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
#define TARGET_OPTIONS \
	{ "pid", 'p', "PIDS", "trace running processes: 4312,4313" }, \
	{ "all", 'a', NULL, "trace every process, and those that start later" }, \
	{ "comm", OPTION_COMM, "NAME", "like -a, but only processes of this name" }, \
	{ "cgroup", OPTION_CGROUP, "PATH", "like -a, but only in or below this cgroup" }, \
	{ "user", OPTION_USER, "NAME", "run the command as this user" }, \
	{ "duration", 'd', "TIME", "stop after this long: 500ms, 10s, 5m" }, \
	{ "library", OPTION_LIBRARY, "PATH", "also probe this copy of the runtime" }, \
	{ "buffer", OPTION_BUFFER, "SIZE", \
	  "ring buffer per CPU (default: 4M, less past 16 CPUs)" }

#define PROBE_OPTIONS \
	{ "level", OPTION_LEVEL, "LEVEL", \
	  "layer (default), or inference for no per-layer probes" }, \
	{ "sample", OPTION_SAMPLE, "WINDOW/PERIOD", \
	  "per-layer probes only part of the time: 1s/60s" }, \
	{ "inference", OPTION_INFERENCE, "FILE:SYMBOL", \
	  "each call of these functions is an inference" }, \
	{ "span", OPTION_SPAN, "FILE:SYMBOL", "each call of these functions is an execution" }
/* clang-format on */

/* Handles one of TARGET_OPTIONS or PROBE_OPTIONS. */
int handle_live_option(struct session_options *options, const struct argument *argument);
/* Takes the command after the options, if any, and checks that there is one kind of target. */
int take_live_operands(struct session_options *options, char **operands);
/* Prints the error if @err is one, closes the session, and returns the exit status. */
int finish_live_command(struct session *session, int err);
/* Says on standard error how many inferences have layers, if they were sampled. */
void report_sampling(const struct session *session);
/* Says on standard error what was lost, if anything. */
void report_losses(const struct capture_totals *totals);

#endif
