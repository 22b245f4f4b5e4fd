/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NNSNOOP_CAPTURE_CGROUP_H
#define NNSNOOP_CAPTURE_CGROUP_H

#include <sys/types.h>

#include "util/base.h"

/* Opens a version 2 cgroup, given its folder or its path as /proc/PID/cgroup shows it. */
int cgroup_open(const char *path);
/* Empty if it cannot be read. */
void cgroup_of_process(pid_t pid, char *path, size_t size);

#endif
