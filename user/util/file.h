/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NNSNOOP_UTIL_FILE_H
#define NNSNOOP_UTIL_FILE_H

#include "util/base.h"

/* Reads what fits of a file such as those in /proc, less a final newline. Sets no message. */
int read_small_file(char *text, size_t size, const char *path_format, ...) PRINTF_LIKE(3, 4);

#endif
