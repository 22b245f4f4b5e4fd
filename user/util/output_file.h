/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Where a command's result goes. A regular file is replaced only by a complete result. */
#ifndef NNSNOOP_UTIL_OUTPUT_FILE_H
#define NNSNOOP_UTIL_OUTPUT_FILE_H

#include <stdio.h>

#include "util/base.h"

struct output_file {
	FILE *stream;
	const char *path;
	char *draft; /* renamed to path at the end; NULL when writing in place */
};

/* "-" is standard output, or among @inputs standard input. Refuses to write to an input. */
int output_file_open(struct output_file *file, const char *path, char *const *inputs,
		     int nr_inputs);
/* With @err set, drops the draft and returns @err. */
int output_file_close(struct output_file *file, int err);

#endif
