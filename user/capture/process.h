/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What /proc says about a running process. */
#ifndef NNSNOOP_CAPTURE_PROCESS_H
#define NNSNOOP_CAPTURE_PROCESS_H

#include <sys/types.h>

#include "util/base.h"

#define PROCESS_NAME_SIZE 64

struct process_info {
	pid_t pid;
	pid_t live_thread; /* the main one, unless that has exited */
	char name[PROCESS_NAME_SIZE];
};

/* @id may be that of any of its threads. */
int process_inspect(pid_t id, struct process_info *info);

/* True for a zombie too, but not while any of its threads runs. */
bool process_has_exited(pid_t pid);

/* Fails if /proc shows another PID namespace than ours. */
int process_check_procfs(void);
/* Calls @visit for each process that has memory, until it returns non-zero. */
int process_for_each(int (*visit)(const struct process_info *info, void *context), void *context);
bool process_is_descendant(pid_t pid);
bool process_read(pid_t tid, u64 address, void *buffer, size_t size);

struct mapping {
	pid_t pid, tid;
	u64 start, end, offset;
	ino_t inode;
	const char *path; /* as the process sees it */
};

/* Opens the very file that is mapped, even if it is deleted or in a container. */
int mapping_open(const struct mapping *mapping);

/* Calls @visit for each executable mapping of a file, until it returns non-zero. */
int process_for_each_mapping(const struct process_info *info,
			     int (*visit)(const struct mapping *mapping, void *context),
			     void *context);

#endif
