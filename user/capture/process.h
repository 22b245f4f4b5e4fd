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

struct mapping {
	u64 start, end, offset;
	dev_t device;
	ino_t inode;
	const char *path;  /* as the process sees it */
	char location[80]; /* opens that very file, even if it is deleted or in a container */
};

/* Calls @visit for each executable mapping of a file, until it returns non-zero. */
int process_for_each_mapping(const struct process_info *info,
			     int (*visit)(const struct mapping *mapping, void *context),
			     void *context);

#endif
