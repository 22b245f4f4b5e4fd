/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a case is. Each runs in a process of its own, whose exit frees what the case leaves. */
#ifndef NNSNOOP_SELFTEST_CASE_H
#define NNSNOOP_SELFTEST_CASE_H

#include "util/error.h"

#define CASE_SKIPPED 1

/* The message names what is missing. */
#define skip(...) (error_set(__VA_ARGS__), CASE_SKIPPED)
/* 0 if @condition holds, else a failure with the message. */
#define expect(condition, ...) ((condition) ? 0 : fail(EINVAL, __VA_ARGS__))

struct selftest_case {
	const char *name;
	const char *summary;
	/* Returns 0, CASE_SKIPPED after skip(), or a negative errno after fail(). */
	int (*run)(void);
	/* If set, removes what outlives a process. It runs however the case ended. */
	int (*clean_up)(void);
};

extern const struct selftest_case selftest_cases[];
extern const size_t nr_selftest_cases;

/* bridge.c */
int check_bridge(void);
int clean_up_bridge(void);

#endif
