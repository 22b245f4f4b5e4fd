/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A tiny runtime that is built into nnsnoop, and the plan that probes it. */
#ifndef NNSNOOP_SELFTEST_SUBJECT_H
#define NNSNOOP_SELFTEST_SUBJECT_H

#include "runtime/plan.h"

#define SUBJECT_LAYERS	4
#define SUBJECT_BACKEND "Builtin"
#define SUBJECT_RESULT	4322

extern const char *const subject_layer_names[SUBJECT_LAYERS];

/* Builds the subject's network, and the plan for /proc/self/exe. */
void subject_load(struct plan *plan);
/* The address by which probes know the network. */
u64 subject_key(void);
/* One inference, which gives SUBJECT_RESULT. */
u64 subject_run(void);
/* The probed code, as this process sees it. */
const u8 *subject_code(size_t *size);

#endif
