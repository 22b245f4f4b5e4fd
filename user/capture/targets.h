/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Which processes a capture is of, and the probes that cover them. */
#ifndef NNSNOOP_CAPTURE_TARGETS_H
#define NNSNOOP_CAPTURE_TARGETS_H

#include "capture/launch.h"
#include "capture/libraries.h"

#define MAX_TARGET_PIDS	    256
#define MAX_EXTRA_LIBRARIES 16

struct target_options {
	pid_t pids[MAX_TARGET_PIDS];
	size_t nr_pids;
	char *const *command;
	const char *libraries[MAX_EXTRA_LIBRARIES];
	size_t nr_libraries;
};

struct targets {
	const struct target_options *options;
	struct libraries libraries;
	struct launch launch;
	int epoll;
	/* The processes whose exit ends the capture. */
	struct awaited {
		pid_t pid;
		int fd; /* -1 once its pid may be another's */
		bool has_exited;
	} awaited[MAX_TARGET_PIDS];
	size_t nr_awaited;
};

/* Finds the targets' runtimes and probes them. Starts no command. */
int targets_probe(struct targets *targets);
int targets_launch(struct targets *targets);
bool targets_include(const struct targets *targets, pid_t pid);
bool targets_have_exited(struct targets *targets);
void targets_release(struct targets *targets);

#endif
