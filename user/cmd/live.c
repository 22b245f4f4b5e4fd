// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/live.h"

#include <stdio.h>
#include <string.h>

#include "util/error.h"
#include "util/units.h"

static int add_pids(struct target_options *targets, const struct argument *argument)
{
	int err = take_pids(argument, targets->pids, &targets->nr_pids, MAX_TARGET_PIDS);

	for (size_t i = 0; !err && i < targets->nr_pids; i++)
		if (!targets->pids[i])
			err = refuse_value(argument, PIDS_WANTED);
	return err;
}

static int set_level(struct session_options *options, const struct argument *argument)
{
	static const char *const names[] = { "layer", "inference" };
	int choice = take_choice(argument, names, ARRAY_SIZE(names));

	options->level = choice ? LEVEL_INFERENCE : LEVEL_LAYER;
	return min(choice, 0);
}

/* The file's name is kept for as long as the program runs. */
static int add_function(struct target_options *targets, const struct argument *argument)
{
	const char *text = argument->value, *colon = strchr(text, ':');
	char *file;

	if (!colon || colon == text || !colon[1] || colon[1] == ':')
		return refuse_value(argument, "FILE:SYMBOL, like ./app:decode_image");
	if (targets->nr_functions == MAX_FUNCTION_REQUESTS)
		return fail(E2BIG, "--inference and --span take at most %d symbols or globs",
			    MAX_FUNCTION_REQUESTS);
	file = strndup(text, colon - text);
	if (!file)
		return fail_no_memory();
	targets->functions[targets->nr_functions++] =
		(struct function_request){ file, colon + 1, argument->id == OPTION_INFERENCE };
	return 0;
}

int handle_live_option(struct session_options *options, const struct argument *argument)
{
	struct target_options *targets = &options->targets;
	const char *value = argument->value;

	switch (argument->id) {
	case 'p':
		return add_pids(targets, argument);
	case 'a':
		targets->all = true;
		return 0;
	case OPTION_COMM:
	case OPTION_CGROUP:
		*(argument->id == OPTION_COMM ? &targets->comm : &targets->cgroup) = value;
		targets->all = true;
		return 0;
	case OPTION_USER:
		targets->user = value;
		return 0;
	case OPTION_INFERENCE:
	case OPTION_SPAN:
		return add_function(targets, argument);
	case OPTION_LEVEL:
		return set_level(options, argument);
	case OPTION_SAMPLE:
		return schedule_parse(&options->sampling, value);
	case 'd':
		return take_positive_time(argument, &options->duration_ns);
	case OPTION_LIBRARY:
		if (targets->nr_libraries == MAX_EXTRA_LIBRARIES)
			return fail(E2BIG, "--library takes at most %d files", MAX_EXTRA_LIBRARIES);
		targets->libraries[targets->nr_libraries++] = value;
		return 0;
	default:
		if (parse_size(value, &options->buffer_size) ||
		    options->buffer_size < MIN_BUFFER_SIZE ||
		    options->buffer_size > MAX_BUFFER_SIZE)
			return refuse_value(argument, "a size from 64K to 1G");
		return 0;
	}
}

int take_live_operands(struct session_options *options, char **operands)
{
	struct target_options *targets = &options->targets;

	targets->command = *operands ? operands : NULL;
	if (!!targets->command + !!targets->nr_pids + targets->all > 1)
		return fail(EINVAL,
			    "give only one of a command, -p, and -a with its --comm and --cgroup");
	if (!targets->command && !targets->nr_pids && !targets->all)
		return fail(EINVAL, "nothing to trace: give a command after --, -p PID, or -a");
	if (options->sampling.text && options->level != LEVEL_LAYER)
		return fail(EINVAL,
			    "--sample times layers, so it does not go with --level inference");
	if (targets->user && !targets->command)
		return fail(EINVAL, "--user needs a command to run");
	return 0;
}

int finish_live_command(struct session *session, int err)
{
	int status;

	if (err)
		command_error();
	status = session_close(session, !err);
	if (session->command_failed)
		return err == -ENOENT ? 127 : 126;
	return err ? EXIT_ERROR : status;
}

void report_sampling(const struct session *session)
{
	const struct capture_totals *totals = session_totals(session);

	if (session->options->sampling.text)
		notice("sampled %s: timed the layers of %llu of the %llu inference%s seen",
		       session->options->sampling.text, totals->with_layers, totals->inferences,
		       plural(totals->inferences));
}

void report_losses(const struct capture_totals *totals)
{
	if (totals->lost_records)
		notice("lost %llu record%s, and with %s %llu inference%s; try a larger --buffer",
		       totals->lost_records, plural(totals->lost_records),
		       totals->lost_records == 1 ? "it" : "them", totals->lost_inferences,
		       plural(totals->lost_inferences));
	else if (totals->nr_losses)
		notice("gaps in the capture: %llu, in which %llu or more inferences were lost; the last: %s",
		       totals->nr_losses, totals->lost_inferences, totals->last_loss);
}
