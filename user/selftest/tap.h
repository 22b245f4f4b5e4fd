/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* TAP 13 on standard output, and a live line on standard error if that is a terminal. */
#ifndef NNSNOOP_SELFTEST_TAP_H
#define NNSNOOP_SELFTEST_TAP_H

#include "selftest/isolate.h"

/* kselftest's status for a run in which everything was skipped. */
#define EXIT_SKIPPED 4

struct tally {
	size_t total, run;
	size_t counts[NR_VERDICTS];
	bool is_line_shown;
};

void tap_begin(struct tally *tally, size_t total);
void tap_add(struct tally *tally, const char *name, const struct outcome *outcome);
/* Prints the summary, and returns the exit status. */
int tap_end(struct tally *tally);

#endif
