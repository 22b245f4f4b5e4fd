/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads DWARF's encodings. Reads past the end give zeros and set @failed, so callers check once. */
#ifndef NNSNOOP_BINARY_CURSOR_H
#define NNSNOOP_BINARY_CURSOR_H

#include "util/base.h"

/* Pointer encodings of the exception frame format. */
#define ENCODING_FORMAT	     0x0f
#define ENCODING_BASE	     0x70
#define ENCODING_PC_RELATIVE 0x10
#define ENCODING_OMITTED     0xff

struct cursor {
	const u8 *bytes;
	size_t size, at;
	u64 address;
	bool failed;
};

u64 take(struct cursor *cursor, size_t size);
u64 take_leb128(struct cursor *cursor);
u64 take_encoded(struct cursor *cursor, u8 encoding);

#endif
