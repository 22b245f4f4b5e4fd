// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cmd/live.h"
#include "timeline/capture_file.h"
#include "util/error.h"
#include "util/units.h"

#define CLEAR_LINE "\r\033[K"

struct recording {
	struct session_options options;
	struct session session;
	const char *path;
	struct capture_file *file;
	bool shows_status;
};

static int handle_option(int option, const char *value, void *context)
{
	struct recording *recording = context;
	u64 *limit = &recording->options.max_inferences;

	switch (option) {
	case 'o':
		recording->path = value;
		return 0;
	case 'n':
		return parse_count(value, limit) ?: *limit ? 0 : fail(EINVAL, "-n must be above 0");
	default:
		return handle_live_option(&recording->options, option, value);
	}
}

/* The cursor goes back to the start, so that the command's own output overwrites the line. */
static int show_status(struct session *session)
{
	struct recording *recording = session->context;
	const struct capture_totals *totals = session_totals(session);
	char size[UNIT_TEXT_SIZE];

	if (tcgetpgrp(STDERR_FILENO) > 0 && tcgetpgrp(STDERR_FILENO) != getpgrp())
		return 0;
	recording->shows_status = true;
	fprintf(stderr, CLEAR_LINE "%llu s: %llu inferences, %llu networks, %llu lost, %s\r",
		(monotonic_ns() - session->start_ns) / NSEC_PER_SEC, totals->inferences,
		totals->networks, totals->lost_inferences,
		format_size(size, capture_file_size(recording->file)));
	return 0;
}

static void print_summary(const struct recording *recording, u64 bytes)
{
	const struct capture_totals *totals = session_totals(&recording->session);
	char size[UNIT_TEXT_SIZE], unfinished[48] = "";

	if (totals->unfinished)
		snprintf(unfinished, sizeof(unfinished), "; %llu unfinished", totals->unfinished);
	notice("wrote %llu inferences of %llu networks to %s (%s)%s", totals->inferences,
	       totals->networks, strcmp(recording->path, "-") ? recording->path : "standard output",
	       format_size(size, bytes), unfinished);
	report_losses(totals);
}

static int record_to(struct recording *recording, struct sink *sink)
{
	struct session *session = &recording->session;
	bool has_command = recording->options.targets.command;
	int err = sink_call(sink, flush);

	if (!err && has_command)
		notice("recording %s", recording->options.targets.command[0]);
	err = err ?: session_start(session, sink);
	if (err) {
		capture_file_discard(recording->file);
		recording->file = NULL;
		return err;
	}
	if (!has_command)
		notice("recording; press Ctrl-C to stop");
	session->context = recording;
	session->tick = isatty(STDERR_FILENO) ? show_status : NULL;
	err = session_run(session);
	if (recording->shows_status)
		fputs(CLEAR_LINE, stderr);
	return err;
}

static int write_capture(struct recording *recording)
{
	struct timeline_writer *writer;
	u64 bytes;
	int err = capture_file_create(recording->path, &recording->file);

	if (err)
		return err;
	err = timeline_writer_new(capture_file_output(recording->file), getpid(), "nnsnoop",
				  &writer);
	if (!err) {
		err = record_to(recording, timeline_writer_sink(writer));
		timeline_writer_free(writer);
	}
	if (!recording->file)
		return err;
	bytes = capture_file_size(recording->file);
	err = capture_file_close(recording->file) ?: err;
	if (!err)
		print_summary(recording, bytes);
	return err;
}

static int run_record(int argc, char **argv)
{
	static const struct option options[] = {
		LIVE_OPTIONS,
		{ "output", required_argument, NULL, 'o' },
		{ "inferences", required_argument, NULL, 'n' },
		{ NULL },
	};
	struct recording recording = { .path = DEFAULT_CAPTURE };
	int status = parse_options(&record_command, argc, argv, options, true, handle_option,
				   &recording);

	if (status >= 0)
		return status;
	if (take_live_operands(&recording.options, argv + optind))
		return usage_error(&record_command);
	recording.options.keeps_standard_output = !strcmp(recording.path, "-");
	return finish_live_command(&recording.session,
				   session_open(&recording.session, &recording.options) ?:
					   write_capture(&recording));
}

const struct command record_command = {
	.name = "record",
	.summary = "capture a program's inferences to a file",
	.help = "Usage: nnsnoop record [OPTIONS] -- COMMAND [ARGUMENT...]\n"
		"       nnsnoop record [OPTIONS] -p PID[,PID...]\n\n"
		"Records each inference and layer in Arm NN's timeline format. Needs root.\n\n"
		"  -o, --output FILE       default: " DEFAULT_CAPTURE "; - is standard output;\n"
		"                          a name that ends in .gz is compressed\n"
		"  -n, --inferences N      stop after this many\n" LIVE_OPTIONS_HELP "\n"
		"Examples:\n"
		"  sudo nnsnoop record -o run.data -- ./app\n"
		"  sudo nnsnoop record -o run.data -p 4312 -d 10s\n",
	.run = run_record,
};
