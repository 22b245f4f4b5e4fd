// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "capture/session.h"

#include <string.h>
#include <sys/epoll.h>
#include <signal.h>
#include <unistd.h>

#include "capture/signals.h"
#include "util/error.h"
#include "util/units.h"

#define TICK_NS	    (250 * NSEC_PER_MSEC)
#define COUNTING_NS (20 * NSEC_PER_MSEC) /* how soon a limit on inferences is noticed */
#define SWEEP_NS    NSEC_PER_SEC

static const u32 level_roles[] = {
	[LEVEL_LAYER] = ALL_ROLES,
	[LEVEL_INFERENCE] = ALL_ROLES & ~LAYER_ROLES,
	[LEVEL_STRUCTURE] = ROLE_BIT(SITE_BEGIN) | ROLE_BIT(SITE_LOAD) | ROLE_BIT(SITE_RETIRE),
};

static bool wants_process(struct decoder *decoder, const struct traced_process *process,
			  const char *comm)
{
	struct session *session = container_of(decoder, struct session, collector.decoder);

	if (process->pid && targets_include(&session->targets, (pid_t)process->pid, comm))
		return true;
	collector_ignore(&session->collector, process);
	return false;
}

int session_open(struct session *session, const struct session_options *options)
{
	struct targets *targets = &session->targets;
	int err;

	session->epoll = epoll_create1(EPOLL_CLOEXEC);
	err = signals_catch(session->epoll);

	session->options = options;
	session->collector.decoder.wants = wants_process;
	session->collector.decoder.max_inferences = options->max_inferences;
	targets->options = &options->targets;
	targets->epoll = session->epoll;
	targets->libraries = (struct libraries){ &session->collector, level_roles[options->level] };
	sampler_init(&session->sampler, &options->sampling, targets);
	session->collector.decoder.wants_workers = options->all_threads;
	session->collector.decoder.omits_steps = options->level != LEVEL_LAYER;
	targets->launch.arguments = options->targets.command;
	targets->launch.redirects_output = options->keeps_standard_output;
	targets->launch.user_name = options->targets.user;
	session->collector.programs.follows_scheduler = options->follows_scheduler;
	session->collector.programs.cgroup = options->targets.cgroup;
	err = err ?: launch_find_user(&targets->launch);
	if (!err && options->targets.command) {
		err = launch_find(&targets->launch);
		session->command_failed = err;
	}
	return err ?:
		       collector_open(&session->collector, options->targets.command, options->buffer_size, session->epoll) ?:
		       targets_probe(targets);
}

int session_start(struct session *session, struct sink *sink)
{
	int err;

	session->collector.decoder.sink = sink;
	collector_set_recording(&session->collector, true);
	session->start_ns = monotonic_ns();
	sampler_start(&session->sampler, session->start_ns);
	session->targets.is_recording = true;
	err = session->options->targets.command ? targets_launch(&session->targets) : 0;
	session->command_failed = err && !session->targets.launch.pid;
	return err;
}

static bool should_stop(struct session *session, u64 end_ns)
{
	session->targets_exited = targets_have_exited(&session->targets);
	return signals_ask_to_stop() || session->targets_exited ||
	       decoder_is_full(&session->collector.decoder) || monotonic_ns() >= end_ns;
}

static void wait_until(const struct session *session, u64 time)
{
	u64 now = monotonic_ns(), wait_ns = time > now ? time - now : 0;
	struct epoll_event event;

	if (session->options->max_inferences)
		wait_ns = min(wait_ns, COUNTING_NS);
	epoll_wait(session->epoll, &event, 1, (int)((wait_ns + NSEC_PER_MSEC - 1) / NSEC_PER_MSEC));
}

static int tick(struct session *session)
{
	int err = discovery_check_files(&session->targets);

	if (!err && monotonic_ns() - session->swept_ns >= SWEEP_NS) {
		session->swept_ns = monotonic_ns();
		err = collector_sweep(&session->collector) ?: discovery_sweep(&session->targets);
	}
	err = err ?: sink_call(session->collector.decoder.sink, flush);
	return err || !session->tick ? err : session->tick(session);
}

static int record(struct session *session)
{
	u64 duration = session->options->duration_ns, period = session->options->tick_ns ?: TICK_NS;
	u64 end_ns = duration ? session->start_ns + duration : UINT64_MAX;
	u64 tick_ns = session->start_ns + period, wake_ns = end_ns;
	int err = sampler_update(&session->sampler, &wake_ns);

	while (!err && !should_stop(session, end_ns)) {
		wait_until(session, min(tick_ns, wake_ns));
		wake_ns = end_ns;
		err = discovery_update(&session->targets, &wake_ns)	  ?:
			      sampler_update(&session->sampler, &wake_ns) ?:
			      collector_drain(&session->collector);
		if (!err && session->wake)
			err = session->wake(session);
		if (err || (!signals_take_nudge() && monotonic_ns() < tick_ns))
			continue;
		err = tick(session);
		tick_ns = monotonic_ns() + period;
	}
	/* A runtime that a target loaded in its last moments went unprobed, and that must show. */
	return err ?: discovery_update(&session->targets, &wake_ns);
}

int session_run(struct session *session)
{
	struct sink *sink = session->collector.decoder.sink;
	int err = record(session);
	u64 stop_ns;

	collector_set_recording(&session->collector, false);
	stop_ns = monotonic_ns();
	err = err ?: collector_drain(&session->collector) ?: sink_call(sink, flush);
	/* Removing the probes waits for the BPF programs that are still running. */
	libraries_detach(&session->targets.libraries);
	return err ?: collector_finish(&session->collector, stop_ns) ?: sink_call(sink, flush);
}

int session_close(struct session *session, bool ends_command)
{
	struct launch *launch = &session->targets.launch;
	bool is_ended = launch->pid && ends_command && !session->targets_exited;
	int status = 0;

	/* The decoder's networks refer to the libraries' plans. */
	collector_close(&session->collector);
	targets_release(&session->targets);

	close(session->epoll);
	if (!launch->pid)
		return 0;
	if (is_ended)
		kill(launch->pid, SIGTERM);
	status = launch_wait(launch);
	return is_ended && (status == 128 + SIGTERM || status == 128 + SIGINT) ? 0 : status;
}
