// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "tests/fuzz/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/error.h"

void harness_fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: %s is false; the last error was: %s\n", file, line, condition,
		error_text());
	abort();
}

void scratch_fill(struct scratch *scratch, const void *data, size_t size)
{
	if (!*scratch->path) {
		scratch->fd = memfd_create("scratch", 0);
		snprintf(scratch->path, sizeof(scratch->path), "/proc/self/fd/%d", scratch->fd);
	}
	require(!ftruncate(scratch->fd, size));
	require(pwrite(scratch->fd, data, size, 0) == (ssize_t)size);
	require(!lseek(scratch->fd, 0, SEEK_SET));
}

void ignore_notice(const char *text)
{
}
