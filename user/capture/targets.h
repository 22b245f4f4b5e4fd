/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Which processes a capture is of, and the probes that cover them. */
#ifndef NNSNOOP_CAPTURE_TARGETS_H
#define NNSNOOP_CAPTURE_TARGETS_H

#include "capture/launch.h"
#include "capture/libraries.h"
#include "capture/watcher.h"

#define MAX_TARGET_PIDS	      256
#define MAX_EXTRA_LIBRARIES   16
#define MAX_FUNCTION_REQUESTS 256

/* One of a command, some pids, or all processes. */
struct target_options {
	char *const *command;
	const char *user;
	pid_t pids[MAX_TARGET_PIDS];
	size_t nr_pids;
	bool all;
	const char *comm;
	const char *cgroup;
	const char *libraries[MAX_EXTRA_LIBRARIES];
	size_t nr_libraries;
	struct function_request functions[MAX_FUNCTION_REQUESTS];
	size_t nr_functions;
};

/* A process whose exit, with that of the others, ends the capture. */
struct awaited {
	pid_t pid;
	int fd; /* -1 once its pid may be another's */
	bool has_exited;
	bool is_unfiltered; /* the kernel's filter goes by the main thread, which has exited */
	u64 leader_exit_ns; /* until that has been dealt with */
};

struct targets {
	const struct target_options *options;
	struct libraries libraries;
	struct function_table functions;
	struct launch launch;
	struct watcher watcher;
	int epoll;
	struct awaited awaited[MAX_TARGET_PIDS];
	size_t nr_awaited;
	bool is_recording;
	u64 watched_ns;		   /* when the watcher was last heard */
	u64 rescan_since_ns;	   /* if not 0, a runtime may have gone unprobed since then */
	struct hashmap complaints; /* those made already */
};

/* Finds the targets' runtimes and probes them. Starts no command. */
int targets_probe(struct targets *targets);
int targets_launch(struct targets *targets);
/* NULL if @pid is not among them. */
struct awaited *targets_find(struct targets *targets, pid_t pid);
/* @comm is the name of the thread that was seen. */
bool targets_include(struct targets *targets, pid_t pid, const char *comm);
bool targets_have_exited(struct targets *targets);
void targets_release(struct targets *targets);

/* discovery.c: runtimes that turn up in processes */

/* What one look for runtimes found. */
struct search {
	struct targets *targets;
	u64 since_ns; /* what is found now was unprobed from then */
	bool checks_breakpoints;
	size_t nr_probed;
	size_t nr_hidden;	/* processes whose mappings may not be read */
	char refusal[512];	/* why a runtime cannot be traced */
	bool is_refusal_in_use; /* and not only one that the target might load */
};

int discovery_open(struct targets *targets);
int discovery_try_path(const char *path, bool is_in_use, void *context);
int discovery_scan_process(const struct process_info *info, void *context);
/* Probes what has been mapped since the last call. Lowers @wake_ns if it needs a call by then. */
int discovery_update(struct targets *targets, u64 *wake_ns);
/* At each tick: lets go of files that are changing. */
int discovery_check_files(struct targets *targets);
/* Now and then: looks again where something may have been missed, and lets go of unused files. */
int discovery_sweep(struct targets *targets);

/* named_functions.c: the files of --inference and --span */
int named_functions_derive(struct targets *targets);
int named_functions_probe(struct search *search, pid_t filter);

#endif
