// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The decoder's window lies strictly inside the life of the probes: it opens after the last is
 * attached, and closes before the first is removed. An inference within it has missed no hit.
 */
#include "capture/sampling.h"

#include <stdio.h>
#include <string.h>

#include "util/error.h"
#include "util/units.h"

#define MIN_WINDOW_NS (10 * NSEC_PER_MSEC)
#define MIN_GAP_NS    (200 * NSEC_PER_MSEC) /* removing the probes can take half of that */
#define RETRY_NS      (10 * NSEC_PER_MSEC)

int schedule_parse(struct schedule *schedule, const char *text)
{
	const char *slash = strchr(text, '/');
	char window[UNIT_TEXT_SIZE];

	if (!slash ||
	    snprintf(window, sizeof(window), "%.*s", (int)(slash - text), text) >= UNIT_TEXT_SIZE ||
	    !is_time_with_unit(window, &schedule->window_ns) ||
	    !is_time_with_unit(slash + 1, &schedule->period_ns))
		return fail(EINVAL,
			    "--sample takes two times above 0 with units, like 1s/60s; not '%s'",
			    text);
	if (schedule->window_ns < MIN_WINDOW_NS)
		return fail(EINVAL, "--sample needs a window of 10ms or more, not %s", window);
	if (schedule->period_ns < schedule->window_ns + MIN_GAP_NS)
		return fail(EINVAL,
			    "--sample needs a period at least 200ms longer than its window, not %s",
			    text);
	schedule->text = text;
	return 0;
}

static struct decoder *decoder_of(const struct sampler *sampler)
{
	return &sampler->targets->libraries.collector->decoder;
}

void sampler_init(struct sampler *sampler, const struct schedule *schedule, struct targets *targets)
{
	if (!schedule->text)
		return;
	*sampler = (struct sampler){ schedule, targets, WINDOW_OPEN };
	targets->libraries.roles &= ~LAYER_ROLES;
	targets->libraries.window_roles = LAYER_ROLES;
	decoder_of(sampler)->sampling = schedule->text;
	decoder_open_window(decoder_of(sampler), 0);
}

void sampler_start(struct sampler *sampler, u64 now)
{
	if (!sampler->schedule)
		return;
	sampler->opens_ns = now;
	sampler->closes_ns = now + sampler->schedule->window_ns;
}

/* The pid of a target that has exited may be a stranger's by now. */
static bool is_wanted(struct targets *targets, pid_t pid)
{
	const struct awaited *awaited = targets_find(targets, pid);

	return !pid || (awaited && !awaited->has_exited);
}

static int attach_layers(struct targets *targets)
{
	struct libraries *libraries = &targets->libraries;

	libraries->window_roles = LAYER_ROLES;
	for (int i = 0; i < MAX_LIBRARIES; i++) {
		struct library *library = libraries->slots[i];

		for (size_t j = 0; library && j < library->nr_probes; j++) {
			struct probe *probe = &library->probes[j];
			int err = is_wanted(targets, probe->pid) ?
					  libraries_probe_window(libraries, library, probe) :
					  0;

			if (err && err != -ESRCH)
				return fail(-err, "%s: %s", library->path, error_text());
		}
	}
	return 0;
}

/*
 * Once a main thread has exited, a new probe that is filtered by its pid places no breakpoint,
 * while older ones may go on firing. Discovery lifts the filter a moment later.
 */
static bool reaches_every_target(const struct targets *targets)
{
	for (size_t i = 0; targets->options->nr_pids && i < targets->nr_awaited; i++) {
		const struct awaited *awaited = &targets->awaited[i];
		struct process_info info;

		if (!awaited->has_exited && !awaited->is_unfiltered &&
		    !process_inspect(awaited->pid, &info) && info.live_thread != info.pid)
			return false;
	}
	return true;
}

static void close_window(struct sampler *sampler)
{
	u64 now = monotonic_ns();

	decoder_close_window(decoder_of(sampler), now);
	libraries_close_window(&sampler->targets->libraries);
	sampler->state = WINDOW_CLOSED;
	sampler->opens_ns = max(sampler->opens_ns + sampler->schedule->period_ns, now + MIN_GAP_NS);
}

/* Inference times go on, and the next window gets its own try. */
static int skip_window(struct sampler *sampler, const char *cause)
{
	char reason[512];
	struct loss loss = { sampler->opens_ns, monotonic_ns(), .reason = reason };

	snprintf(reason, sizeof(reason), "a sampling window was skipped: %s", cause);
	notice("%s", reason);
	close_window(sampler);
	return decoder_report_loss(decoder_of(sampler), &loss);
}

static int begin_opening(struct sampler *sampler)
{
	/* The decoder knows one window, so it must have seen all that ended in the last. */
	int err = collector_drain(sampler->targets->libraries.collector);

	if (err)
		return err;
	if (attach_layers(sampler->targets))
		return skip_window(sampler, error_text());
	sampler->state = WINDOW_OPENING;
	sampler->closes_ns = monotonic_ns() + max(sampler->schedule->window_ns, MIN_GAP_NS);
	return 0;
}

static int finish_opening(struct sampler *sampler)
{
	bool is_whole = reaches_every_target(sampler->targets);
	u64 now = monotonic_ns();

	if (is_whole) {
		decoder_open_window(decoder_of(sampler), now);
		sampler->state = WINDOW_OPEN;
		sampler->closes_ns = now + sampler->schedule->window_ns;
	} else if (now >= sampler->closes_ns) {
		return skip_window(sampler, "a target's main thread has exited");
	}
	return 0;
}

static u64 next_call(const struct sampler *sampler)
{
	u64 now = monotonic_ns();

	if (sampler->state == WINDOW_OPEN)
		return sampler->closes_ns;
	return now < sampler->opens_ns ? sampler->opens_ns : now + RETRY_NS;
}

int sampler_update(struct sampler *sampler, u64 *wake_ns)
{
	int err = 0;

	if (!sampler->schedule)
		return 0;
	if (sampler->state == WINDOW_OPEN && monotonic_ns() >= sampler->closes_ns)
		close_window(sampler);
	if (sampler->state == WINDOW_CLOSED && monotonic_ns() >= sampler->opens_ns &&
	    closer_is_idle(&sampler->targets->libraries.closer))
		err = begin_opening(sampler);
	if (!err && sampler->state == WINDOW_OPENING)
		err = finish_opening(sampler);
	*wake_ns = min(*wake_ns, next_call(sampler));
	return err;
}
