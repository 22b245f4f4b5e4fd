/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The decoder joined to the timeline writer, with made-up plans, as a recording has them. */
#ifndef NNSNOOP_TESTS_FUZZ_PIPELINE_H
#define NNSNOOP_TESTS_FUZZ_PIPELINE_H

#include <stdio.h>

#include "capture/decoder.h"
#include "timeline/writer.h"

/* Above any real pid, so that the decoder finds nothing in /proc. */
#define FIRST_PID (1 << 23)

enum {
	LIBRARY_ARMNN,
	LIBRARY_BARE_ARMNN, /* no layout was found */
	LIBRARY_GGML,
	LIBRARY_FUNCTIONS,
	NR_LIBRARIES,
};

/* In the plans of runtimes, a site's index is its role. These are second paths. */
enum {
	SITE_ASYNC_BEGIN = SITE_CALL,
	SITE_FUSED_NODE,
	NR_RUNTIME_SITES
};

enum {
	OP_INPUT,
	OP_OUTPUT,
	OP_CONSTANT,
	OP_ADDITION
};

/* An inference and two spans. Each has a site for a call, a return and a tail call. */
#define NR_FUNCTIONS 3

extern const struct plan *const pipeline_plans[NR_LIBRARIES];

struct recording {
	struct packet_output output;
	struct timeline_writer *writer;
	FILE *file;
	char *data; /* the caller frees it, after recording_finish() */
	size_t size;
};

struct sink *recording_start(struct recording *recording);
void recording_finish(struct recording *recording);

enum pipeline_option {
	WITH_WAITS = 1 << 0,
	WITH_SAMPLING = 1 << 1,
	WITH_WORKERS = 1 << 2,
	WITHOUT_STEPS = 1 << 3,
	WITH_LIMIT = 1 << 4,
};

struct pipeline {
	struct decoder decoder;
	struct recording recording;
};

void pipeline_start(struct pipeline *pipeline, u8 options);
/* Passes on a copy of just that size, so that the sanitizer sees any read beyond it. */
int pipeline_add(struct pipeline *pipeline, const struct record_header *header, size_t size);
/* Gives up what is still open at @time, and finishes the recording. */
void pipeline_finish(struct pipeline *pipeline, u64 time);
/* Requires that all that was written reads back, and passes dump --check. */
void pipeline_verify(const struct pipeline *pipeline);

#endif
