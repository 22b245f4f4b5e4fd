/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Verifies a capture's references, the uniqueness of its GUIDs and the pairing of its events. */
#ifndef NNSNOOP_TIMELINE_CHECK_H
#define NNSNOOP_TIMELINE_CHECK_H

#include <stdio.h>

/* Prints the first problems and a verdict to @out. Returns 1 if there were any, 0, or fails. */
int timeline_check(const char *path, FILE *out);

#endif
