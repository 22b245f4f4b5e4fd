/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NNSNOOP_UTIL_FILE_H
#define NNSNOOP_UTIL_FILE_H

#include <stdio.h>
#include <sys/stat.h>

#include "util/base.h"

/* Opens a regular file for reading, and never a device or a FIFO that has taken its name. */
int open_regular_file(const char *path);
/* A number that differs between files, and changes when one is written. */
u64 file_version(const struct stat *status);

/* Reads what fits of a file such as those in /proc, less a final newline. Sets no message. */
int read_small_file(char *text, size_t size, const char *path_format, ...) PRINTF_LIKE(3, 4);

/* After getline() has returned -1: fails unless that was the end of @stream. */
int check_end_of_file(FILE *stream, const char *name);

#endif
