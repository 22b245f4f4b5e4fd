/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The bytes of a file or pipe, inflated where they are gzip. */
#ifndef NNSNOOP_TIMELINE_INPUT_H
#define NNSNOOP_TIMELINE_INPUT_H

#include <sys/types.h>

#include "util/base.h"

struct input;

/* @fd stays open. NULL if memory runs out. */
struct input *input_new(int fd);
/* Returns the number of bytes, 0 at the end, or fails. */
ssize_t input_read(struct input *input, u8 *out, size_t size);
/* After the end: whether it came inside gzip data. */
bool input_was_cut(const struct input *input);
void input_free(struct input *input);

#endif
