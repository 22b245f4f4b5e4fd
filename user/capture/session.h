/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One live capture, from loading BPF to the last record: a source of the model. */
#ifndef NNSNOOP_CAPTURE_SESSION_H
#define NNSNOOP_CAPTURE_SESSION_H

#include "capture/sampling.h"
#include "capture/targets.h"

enum level {
	LEVEL_LAYER,
	LEVEL_INFERENCE,
	LEVEL_STRUCTURE, /* only networks are of use */
};

struct session_options {
	struct target_options targets;
	enum level level;
	struct schedule sampling;
	bool follows_scheduler;
	bool all_threads;
	u64 tick_ns; /* 0 for four ticks a second */
	u64 buffer_size;
	u64 duration_ns;
	u64 max_inferences;
	bool keeps_standard_output; /* a launched command must not write there */
};

struct session {
	const struct session_options *options;
	struct collector collector;
	struct targets targets;
	struct sampler sampler;
	int epoll;

	u64 start_ns;
	u64 swept_ns;
	bool command_failed; /* it could not be started */
	bool targets_exited;
	/* Called at each tick. May be NULL. */
	int (*tick)(struct session *session);
	/* Called whenever a signal or anything in epoll ends a wait. May be NULL. */
	int (*wake)(struct session *session);
	void *context;
};

/* Places the probes. @session starts zeroed, and needs session_close() even after a failure. */
int session_open(struct session *session, const struct session_options *options);
/* Starts recording, and then any command. */
int session_start(struct session *session, struct sink *sink);
/* Records until the targets exit, a limit is reached or a signal comes; then removes the probes. */
int session_run(struct session *session);
/*
 * Returns a launched command's exit status. With @ends_command, one that is still running is
 * asked to end, which counts as success; otherwise it is waited for.
 */
int session_close(struct session *session, bool ends_command);

static inline const struct capture_totals *session_totals(const struct session *session)
{
	return &session->collector.decoder.totals;
}

#endif
