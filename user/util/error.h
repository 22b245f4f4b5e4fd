/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Functions return 0 or a negative errno. The one that knows the cause words it with fail();
 * the command that chooses the exit status prints it.
 */
#ifndef NNSNOOP_UTIL_ERROR_H
#define NNSNOOP_UTIL_ERROR_H

#include "util/base.h"

/* Arguments may include error_text(), to add context to a deeper message. */
void error_set(const char *format, ...) PRINTF_LIKE(1, 2);
const char *error_text(void);

/* Sets the message and yields -@code. */
#define fail(code, ...)                       \
	({                                    \
		int negated = -(code);        \
		error_set(__VA_ARGS__);       \
		negated < 0 ? negated : -EIO; \
	})

void error_set_no_memory(void);
#define fail_no_memory() (error_set_no_memory(), -ENOMEM)

/*
 * How often this thread has run out of memory. Where a failed allocation looks like an answer,
 * such as "no such section", the work is void if this has changed since it began.
 */
u64 memory_failures(void);
#define fail_if_starved(since) (memory_failures() == (since) ? 0 : fail_no_memory())

/* Whether the errno @code tells of a lack of memory or descriptors, and not of a feature. */
bool is_shortage(int code);

/* One "nnsnoop: " line on standard error, with control characters made visible. */
void notice(const char *format, ...) PRINTF_LIKE(1, 2);
/* Sends the text of notices to @receiver instead, until it is called with NULL. */
void notice_divert(void (*receiver)(const char *text));

#endif
