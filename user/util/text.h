/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Text that came from a traced program or a file, and so may hold anything. */
#ifndef NNSNOOP_UTIL_TEXT_H
#define NNSNOOP_UTIL_TEXT_H

#include <stdarg.h>

#include "util/base.h"

/* Length of the valid UTF-8 sequence at @text, whose value goes to @code; 0 if there is none. */
size_t utf8_decode(const char *text, u32 *code);

/* C0 and C1 controls, and the overrides that reorder the rest of a line. */
bool is_control(u32 code);

/* Copies what fits, spelling control characters and invalid UTF-8 as \xNN. Returns @out. */
char *text_visible(char *out, size_t size, const char *text);

/* The caller frees the result. NULL, with the message set, if memory runs out. */
char *text_format(const char *format, ...) PRINTF_LIKE(1, 2);
char *text_vformat(const char *format, va_list args) PRINTF_LIKE(1, 0);

u64 text_hash(const char *text);
bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);

#endif
