/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Talks to nnsnoop.ko. Each function takes the descriptor that module_open() returned. */
#ifndef NNSNOOP_BRIDGE_MODULE_H
#define NNSNOOP_BRIDGE_MODULE_H

#include <sys/types.h>

#include "kmod/nnsnoop_ioctl.h"
#include "runtime/plan.h"

#define MODULE_DEVICE "/dev/nnsnoop"

/* Returns a descriptor. Fails with -ENOENT if the module is not loaded. */
int module_open(u32 flags);
/* @library is the open file that @plan was derived from. */
int module_add_plan(int module, u32 id, const struct plan *plan, int library);
int module_remove_plan(int module, u32 id);
/* Neither of these minds a process that has exited. */
int module_add_process(int module, pid_t pid);
int module_set_names(int module, const struct nnsnoop_names *names);
int module_get_counts(int module, struct nnsnoop_counts *counts);

#endif
