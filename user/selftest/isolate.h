/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Runs a case in its own process, so that nothing it does can end the run. */
#ifndef NNSNOOP_SELFTEST_ISOLATE_H
#define NNSNOOP_SELFTEST_ISOLATE_H

#include "selftest/case.h"

enum verdict {
	VERDICT_FAILED,
	VERDICT_PASSED,
	VERDICT_SKIPPED,
	NR_VERDICTS,
};

struct outcome {
	enum verdict verdict;
	char reason[512];
};

void run_isolated(const struct selftest_case *test, u64 timeout_ns, struct outcome *outcome);

#endif
