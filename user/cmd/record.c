// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "capture/signals.h"
#include "cmd/live.h"
#include "store/store.h"
#include "util/error.h"
#include "util/units.h"

#define CLEAR_LINE     "\r\033[K"
#define MIN_STORE_SIZE (64ULL * 1024)

enum {
	OPTION_ROTATE = FIRST_COMMAND_OPTION,
	OPTION_KEEP,
	OPTION_RING,
	OPTION_SLOWER_THAN,
	OPTION_SCHED,
	OPTION_ALL_THREADS,
	OPTION_GATORD,
	OPTION_CLOCK,
};

struct recording {
	struct session_options options;
	struct session session;
	struct store_options output;
	struct store store;
	bool shows_status;
};

static int parse_rotation(struct store_options *output, const struct argument *argument)
{
	const char *text = argument->value;

	if (is_time_with_unit(text, &output->rotate_ns))
		return 0;
	/* Sizes ignore case, but "1m" was taken as a minute above. */
	if (!parse_size(text, &output->rotate_bytes) && output->rotate_bytes >= MIN_STORE_SIZE)
		return 0;
	return refuse_value(argument, "a size from 64K, like 100M, or a time, like 1h");
}

static int parse_clock(struct store_options *output, const struct argument *argument)
{
	static const char *const names[] = { "monotonic", "raw" };
	int choice = take_choice(argument, names, ARRAY_SIZE(names));

	output->clock = choice ? STORE_CLOCK_RAW : STORE_CLOCK_MONOTONIC;
	return min(choice, 0);
}

static int handle_option(const struct argument *argument, void *context)
{
	struct recording *recording = context;
	struct store_options *output = &recording->output;
	const char *value = argument->value;

	switch (argument->id) {
	case 'o':
		output->path = value;
		return 0;
	case OPTION_ROTATE:
		return parse_rotation(output, argument);
	case OPTION_KEEP:
		return take_count(argument, 1, UNBOUNDED, &output->keep);
	case OPTION_RING:
		if (parse_size(value, &output->ring_bytes) || output->ring_bytes < MIN_STORE_SIZE)
			return refuse_value(argument, "a size from 64K, like 16M");
		return 0;
	case OPTION_SLOWER_THAN:
		if (!is_time_with_unit(value, &output->slower_than_ns))
			return refuse_value(argument, "a time above 0 with a unit, like 20ms");
		return 0;
	case OPTION_ALL_THREADS:
		recording->options.all_threads = true;
		return 0;
	case OPTION_SCHED:
		recording->options.follows_scheduler = true;
		return 0;
	case OPTION_GATORD:
		output->feeds_gatord = true;
		return 0;
	case OPTION_CLOCK:
		return parse_clock(output, argument);
	case 'n':
		return take_count(argument, 1, UNBOUNDED, &recording->options.max_inferences);
	default:
		return handle_live_option(&recording->options, argument);
	}
}

static const char *describe_link(const struct gatord_link *link)
{
	if (link->fd < 0)
		return "no gatord";
	return link->activation ? "gatord is capturing" : "gatord is idle";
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
	fprintf(stderr, CLEAR_LINE "%llu s: %llu inference%s, %llu network%s, %llu lost, %s\r",
		(monotonic_ns() - session->start_ns) / NSEC_PER_SEC, totals->inferences,
		plural(totals->inferences), totals->networks, plural(totals->networks),
		totals->lost_inferences,
		recording->store.feeds_gatord ?
			describe_link(&recording->store.gatord.link) :
			format_size(size, series_size(&recording->store.series)));
	return 0;
}

static int tick(struct session *session)
{
	struct recording *recording = session->context;

	if (recording->shows_status)
		fputs(CLEAR_LINE, stderr);
	return store_tick(&recording->store, signals_take_snapshot_request()) ?:
		       isatty(STDERR_FILENO) ? show_status(session) :
					       0;
}

static void print_files(FILE *out, const struct series *series)
{
	char size[UNIT_TEXT_SIZE];

	if (series->nr_files > 1)
		fprintf(out, "%llu files, the last ", series->nr_files);
	fprintf(out, "%s (%s%s)",
		series->name			  ?:
			strcmp(series->path, "-") ? series->path :
						    "standard output",
		format_size(size, series_size(series)), series->nr_files > 1 ? " in all" : "");
	if (series->nr_deleted)
		fprintf(out, "; --keep deleted the oldest %llu", series->nr_deleted);
}

static void print_summary(const struct recording *recording)
{
	const struct capture_totals *totals = session_totals(&recording->session);
	const struct store *store = &recording->store;
	u64 dropped = store->threshold.nr_dropped, kept = totals->inferences - dropped;
	u64 oversized = store->recorder.nr_oversized;
	bool has_ring = recording->output.ring_bytes;
	char line[PATH_MAX + 256] = "";
	FILE *out = fmemopen(line, sizeof(line), "w");

	if (out) {
		fprintf(out, "%s %llu inference%s of %llu network%s%s ", has_ring ? "saw" : "wrote",
			kept, plural(kept), totals->networks, plural(totals->networks),
			has_ring ? "; snapshots are in" : " to");
		print_files(out, &store->series);
		if (totals->unfinished)
			fprintf(out, "; %llu unfinished", totals->unfinished);
		if (dropped)
			fprintf(out, "; left out %llu faster one%s", dropped, plural(dropped));
		if (oversized)
			fprintf(out, "; %llu %s larger than --ring", oversized,
				oversized == 1 ? "was" : "were");
		fclose(out);
		notice("%s", line);
	}
	if (!totals->inferences && !totals->spans && !totals->networks && !totals->nr_losses)
		notice("no inference was seen; 'nnsnoop list' shows which processes have a supported runtime");
	report_sampling(&recording->session);
	report_losses(totals);
}

static void print_gatord_summary(const struct recording *recording)
{
	const struct store *store = &recording->store;

	if (store->threshold.nr_dropped)
		notice("left out %llu faster inference%s", store->threshold.nr_dropped,
		       plural(store->threshold.nr_dropped));
	gatord_report(&store->gatord);
	report_sampling(&recording->session);
	report_losses(session_totals(&recording->session));
}

static int record_to(struct recording *recording, struct store *store)
{
	struct session *session = &recording->session;
	bool has_command = recording->options.targets.command;
	int err;

	if (has_command)
		notice("recording %s", recording->options.targets.command[0]);
	err = session_start(session, store->sink);
	if (err)
		return err;
	if (!has_command)
		notice("recording; press Ctrl-C to stop");
	session->context = recording;
	session->tick = tick;
	err = session_run(session);
	if (recording->shows_status)
		fputs(CLEAR_LINE, stderr);
	return store_close(store, err);
}

static int write_capture(struct recording *recording)
{
	struct store *store = &recording->store;
	int err = store_open(store, &recording->output) ?: record_to(recording, store);

	if (!err && store->feeds_gatord)
		print_gatord_summary(recording);
	else if (!err)
		print_summary(recording);
	store_release(store);
	return err;
}

static int run_record(int argc, char **argv)
{
	struct recording recording = { 0 };
	int status = parse_options(&record_command, argc, argv, handle_option, &recording);

	if (status >= 0)
		return status;
	if (!recording.output.path && !recording.output.feeds_gatord)
		recording.output.path = DEFAULT_CAPTURE;
	if (take_live_operands(&recording.options, argv + optind) ||
	    store_check_options(&recording.output))
		return usage_error(&record_command);
	if (recording.options.all_threads && recording.options.follows_scheduler) {
		error_set(
			"--sched follows only the leading thread, so it does not go with --all-threads");
		return usage_error(&record_command);
	}
	recording.options.keeps_standard_output = !strcmp(recording.output.path ?: "", "-");
	return finish_live_command(&recording.session,
				   session_open(&recording.session, &recording.options) ?:
					   write_capture(&recording));
}

/* clang-format off */
static const struct command_option record_options[] = {
	{ "output", 'o', "FILE",
	  "write here (default: " DEFAULT_CAPTURE "); - is standard output, "
	  "and a name that ends in .gz is compressed" },
	TARGET_OPTIONS,
	{ "inferences", 'n', "N", "stop after this many" },
	PROBE_OPTIONS,
	{ "all-threads", OPTION_ALL_THREADS, NULL, "llama.cpp: record each worker thread too" },
	{ "sched", OPTION_SCHED, NULL,
	  "split times into on a CPU, waiting for one, and blocked" },
	{ "rotate", OPTION_ROTATE, "SIZE|TIME", "start a new numbered file after 100M, or 1h" },
	{ "keep", OPTION_KEEP, "N", "delete all but this run's latest N numbered files" },
	{ "ring", OPTION_RING, "SIZE",
	  "keep the latest inferences in memory, and write a numbered snapshot "
	  "on SIGUSR2 and at the end" },
	{ "slower-than", OPTION_SLOWER_THAN, "TIME",
	  "keep only slower inferences; with --ring, write a snapshot after one" },
	{ "gatord", OPTION_GATORD, NULL, "feed Arm Streamline's daemon instead of a file" },
	{ "clock", OPTION_CLOCK, "CLOCK", "monotonic (default) or raw" },
	{ NULL },
};
/* clang-format on */

const struct command record_command = {
	.name = "record",
	.summary = "capture a program's inferences to a file",
	.usage = "Usage: nnsnoop record [OPTIONS] -- COMMAND [ARGUMENT...]\n"
		 "       nnsnoop record [OPTIONS] -p PIDS\n"
		 "       nnsnoop record [OPTIONS] -a\n\n"
		 "Records each inference and layer in Arm NN's timeline format. Needs root.\n",
	.options = record_options,
	.examples = "  sudo nnsnoop record -o run.data -- ./app\n"
		    "  sudo nnsnoop record -o run.data -p 4312 -d 10s\n",
	.runs_a_program = true,
	.run = run_record,
};
