// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/live.h"

#include <stdio.h>
#include <string.h>

#include "util/error.h"
#include "util/units.h"

static int add_pids(struct target_options *targets, const char *list)
{
	static const char separators[] = ", \n";
	const char *at = list + strspn(list, separators);

	do {
		int length = (int)strcspn(at, separators);
		char word[24];
		u64 pid;

		snprintf(word, sizeof(word), "%.*s", length, at);
		if (parse_count(word, &pid) || !pid || pid > INT_MAX)
			return fail(EINVAL, "'%s' is not a list of pids, such as 4312,4313", list);
		if (targets->nr_pids == MAX_TARGET_PIDS)
			return fail(E2BIG, "at most %d pids can be given", MAX_TARGET_PIDS);
		targets->pids[targets->nr_pids++] = (pid_t)pid;
		at += length + strspn(at + length, separators);
	} while (*at);
	return 0;
}

/* The file's name is kept for as long as the program runs. */
static int add_function(struct target_options *targets, const char *text, bool is_inference)
{
	const char *colon = strchr(text, ':');
	char *file;

	if (!colon || colon == text || !colon[1] || colon[1] == ':')
		return fail(EINVAL, "'%s' is not FILE:SYMBOL, such as ./app:decode_image", text);
	if (targets->nr_functions == MAX_FUNCTION_REQUESTS)
		return fail(E2BIG, "at most %d symbols or globs can be given",
			    MAX_FUNCTION_REQUESTS);
	file = strndup(text, colon - text);
	if (!file)
		return fail_no_memory();
	targets->functions[targets->nr_functions++] =
		(struct function_request){ file, colon + 1, is_inference };
	return 0;
}

int handle_live_option(struct session_options *options, int option, const char *value)
{
	struct target_options *targets = &options->targets;
	int err;

	switch (option) {
	case 'p':
		return add_pids(targets, value);
	case 'a':
		targets->all = true;
		return 0;
	case OPTION_COMM:
	case OPTION_CGROUP:
		*(option == OPTION_COMM ? &targets->comm : &targets->cgroup) = value;
		targets->all = true;
		return 0;
	case OPTION_USER:
		targets->user = value;
		return 0;
	case OPTION_INFERENCE:
	case OPTION_SPAN:
		return add_function(targets, value, option == OPTION_INFERENCE);
	case OPTION_LEVEL:
		options->level = strcmp(value, "inference") ? LEVEL_LAYER : LEVEL_INFERENCE;
		if (options->level == LEVEL_LAYER && strcmp(value, "layer") != 0)
			return fail(EINVAL, "--level is layer or inference, not '%s'", value);
		return 0;
	case OPTION_SAMPLE:
		return schedule_parse(&options->sampling, value);
	case 'd':
		err = parse_duration(value, &options->duration_ns);
		return err || options->duration_ns ? err :
						     fail(EINVAL, "--duration must be above 0");
	case OPTION_LIBRARY:
		if (targets->nr_libraries == MAX_EXTRA_LIBRARIES)
			return fail(E2BIG, "at most %d libraries can be given",
				    MAX_EXTRA_LIBRARIES);
		targets->libraries[targets->nr_libraries++] = value;
		return 0;
	default:
		err = parse_size(value, &options->buffer_size);
		if (!err && (options->buffer_size < MIN_BUFFER_SIZE ||
			     options->buffer_size > MAX_BUFFER_SIZE))
			return fail(EINVAL, "--buffer must be from 64K to 1G, not %s", value);
		return err;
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
		return fail(EINVAL, "--user goes with a command");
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
		notice("sampled %s: timed the layers of %llu of the %llu inferences seen",
		       session->options->sampling.text, totals->with_layers, totals->inferences);
}

void report_losses(const struct capture_totals *totals)
{
	if (totals->lost_records)
		notice("lost %llu records, and with them %llu inferences; try a larger --buffer",
		       totals->lost_records, totals->lost_inferences);
	else if (totals->nr_losses)
		notice("gaps in the capture: %llu, in which %llu or more inferences were lost; the last: %s",
		       totals->nr_losses, totals->lost_inferences, totals->last_loss);
}
