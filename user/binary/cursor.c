// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "binary/cursor.h"

#include <string.h>

u64 take(struct cursor *cursor, size_t size)
{
	u64 value = 0;

	if (cursor->at > cursor->size || size > cursor->size - cursor->at) {
		cursor->failed = true;
		return 0;
	}
	memcpy(&value, cursor->bytes + cursor->at, size);
	cursor->at += size;
	return value;
}

u64 take_leb128(struct cursor *cursor)
{
	u64 value = 0, byte = 0x80;

	for (int shift = 0; shift < 64 && (byte & 0x80); shift += 7) {
		byte = take(cursor, 1);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

u64 take_encoded(struct cursor *cursor, u8 encoding)
{
	u64 here = cursor->address + cursor->at, value = 0;

	switch (encoding & ENCODING_FORMAT) {
	case 0x0:
	case 0x4:
	case 0xc:
		value = take(cursor, 8);
		break;
	case 0x1:
		value = take_leb128(cursor);
		break;
	case 0x3:
		value = take(cursor, 4);
		break;
	case 0xb:
		value = (s32)take(cursor, 4);
		break;
	default:
		cursor->failed = true;
	}
	if ((encoding & ENCODING_BASE) > ENCODING_PC_RELATIVE)
		cursor->failed = true;
	return value && (encoding & ENCODING_BASE) ? here + value : value;
}
