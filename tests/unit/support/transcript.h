/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A sink that spells out every record, so that two streams can be compared as text. */
#ifndef NNSNOOP_TESTS_UNIT_SUPPORT_TRANSCRIPT_H
#define NNSNOOP_TESTS_UNIT_SUPPORT_TRANSCRIPT_H

#include <stdio.h>

#include "model/model.h"

struct transcript {
	struct sink sink;
	FILE *out;
	char *text;
	size_t size;
};

void transcript_start(struct transcript *transcript);
/* The caller frees the text. */
char *transcript_finish(struct transcript *transcript);

#endif
