/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The real capture path, set up on the subject, with a log of what comes out of it. */
#ifndef NNSNOOP_SELFTEST_BENCH_H
#define NNSNOOP_SELFTEST_BENCH_H

#include "capture/collector.h"
#include "selftest/subject.h"

#define MAX_LOGGED 2048

struct logged_inference {
	u64 start_ns, end_ns;
	u32 pid, tid;
	u32 is_unfinished;
	u32 nr_steps;
	struct execution steps[SUBJECT_LAYERS];
};

struct log {
	struct sink sink;
	struct sink *next; /* if set, gets everything too */
	struct network *network;
	struct logged_inference inferences[MAX_LOGGED];
	u32 count;
	u64 nr_losses, lost_inferences;
};

/* One inference, as the subject's caller saw it. */
struct call {
	u64 before_ns, after_ns;
	u32 pid, tid;
};

struct bench {
	struct collector collector;
	struct attachment attachment;
	struct plan plan;
	int program;
	struct log log;
	struct call calls[MAX_LOGGED];
	u32 nr_calls;
};

void log_init(struct log *log);
int expect_subject_layers(const struct log *log);

/* Skips unless the caller has CAP_SYS_ADMIN. */
int require_privilege(void);
/* Returns a descriptor of the file that holds the subject. */
int open_own_program(void);

/*
 * Loads BPF, or skips if something is missing. The bench is shared with processes that are forked
 * later, so that their calls are noted too.
 */
int bench_open(struct bench **result);
/* Probes the process @pid, which is the caller or a fork of it. */
int bench_attach(struct bench *bench, pid_t pid);
/* Both, on the caller. */
int bench_start(struct bench **result);
/* Runs inferences in the calling thread. */
void bench_call(struct bench *bench, u32 count);
/* Removes the probes, and completes the log. */
int bench_stop(struct bench *bench);
/* Nothing is lost, and the log is the calls: the same order and ids, and within their times. */
int expect_calls(const struct bench *bench);

#endif
