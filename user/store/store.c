// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/store.h"

#include <string.h>
#include <sys/stat.h>

#include "util/error.h"
#include "util/text.h"
#include "util/units.h"

#define TRIGGER_INTERVAL_NS (10 * NSEC_PER_SEC)

static bool rotates(const struct store_options *options)
{
	return options->rotate_bytes || options->rotate_ns;
}

static bool can_be_numbered(const char *path)
{
	struct stat status;

	return *path && strcmp(path, "-") != 0 && !ends_with(path, "/") &&
	       (stat(path, &status) || S_ISREG(status.st_mode));
}

int store_check_options(const struct store_options *options)
{
	bool is_numbered = rotates(options) || options->ring_bytes;

	if (options->feeds_gatord && (options->path || is_numbered || options->keep))
		return fail(EINVAL,
			    "--gatord writes no file; leave out -o, --rotate, --ring and --keep");
	if (options->feeds_gatord && options->clock == STORE_CLOCK_MONOTONIC)
		return fail(EINVAL, "--gatord needs the raw clock; leave out --clock");
	if (rotates(options) && options->ring_bytes)
		return fail(EINVAL, "give --rotate or --ring, not both");
	if (options->keep && !is_numbered)
		return fail(EINVAL, "--keep needs --rotate or --ring");
	if (is_numbered && !can_be_numbered(options->path))
		return fail(EINVAL, "%s writes numbered files; give -o a file's name, not '%s'",
			    rotates(options) ? "--rotate" : "--ring", options->path);
	return 0;
}

static int write_snapshot(struct store *store)
{
	struct series *series = &store->series;
	int err = series_open(series) ?: flight_recorder_replay(&store->recorder, series->sink);

	store->is_triggered = false;
	err = series_close(series, err);
	if (err)
		return err;
	series_prune(series);
	notice("wrote a snapshot of %llu inference%s to %s", store->recorder.nr_inferences,
	       plural(store->recorder.nr_inferences), series->name);
	return 0;
}

int store_tick(struct store *store, bool wants_snapshot)
{
	bool is_due = store->is_triggered && monotonic_ns() >= store->next_trigger_ns;
	int err;

	if (!store->recorder.capacity || (!wants_snapshot && !is_due))
		return 0;
	err = write_snapshot(store);
	if (is_due)
		store->next_trigger_ns = monotonic_ns() + TRIGGER_INTERVAL_NS;
	return err;
}

static int trigger_snapshot(struct threshold *threshold)
{
	struct store *store = container_of(threshold, struct store, threshold);

	store->is_triggered = true;
	return store_tick(store, false);
}

static int open_files(struct store *store, const struct store_options *options)
{
	int err;

	store->series.path = options->path;
	store->series.keep = options->keep;
	store->series.is_numbered = rotates(options) || options->ring_bytes;
	err = series_open(&store->series);
	if (err)
		return err;
	store->sink = store->series.sink;
	if (options->ring_bytes) {
		/* That file showed now, and not days later, that a snapshot can be written. */
		series_discard(&store->series);
		flight_recorder_init(&store->recorder, options->ring_bytes);
		store->sink = &store->recorder.sink;
	} else if (rotates(options)) {
		rotation_init(&store->rotation, &store->series, options->rotate_bytes,
			      options->rotate_ns);
		store->sink = &store->rotation.sink;
	}
	return 0;
}

static int open_gatord(struct store *store)
{
	store->feeds_gatord = true;
	store->sink = &store->gatord.sink;
	return gatord_open(&store->gatord);
}

int store_open(struct store *store, const struct store_options *options)
{
	int err = options->feeds_gatord ? open_gatord(store) : open_files(store, options);

	if (err)
		return err;
	if (options->feeds_gatord || options->clock == STORE_CLOCK_RAW) {
		raw_clock_init(&store->clock, store->sink, read_clocks);
		store->sink = &store->clock.sink;
	}
	if (options->slower_than_ns) {
		threshold_init(&store->threshold, store->sink, options->slower_than_ns);
		store->threshold.trigger = options->ring_bytes ? trigger_snapshot : NULL;
		store->sink = &store->threshold.sink;
	}
	return 0;
}

int store_close(struct store *store, int err)
{
	if (store->feeds_gatord)
		return err ?: gatord_close(&store->gatord);
	return series_close(&store->series, err ?: store_tick(store, true));
}

void store_release(struct store *store)
{
	series_discard(&store->series);
	series_release(&store->series);
	gatord_release(&store->gatord);
	raw_clock_release(&store->clock);
	rotation_release(&store->rotation);
	flight_recorder_release(&store->recorder);
}
