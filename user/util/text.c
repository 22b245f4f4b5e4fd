// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/text.h"

#include <stdio.h>
#include <string.h>

#include "util/error.h"
#include "util/hash.h"

size_t utf8_decode(const char *text, u32 *code)
{
	static const u32 least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const u8 *bytes = (const u8 *)text;
	size_t length;

	*code = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return 0;
	length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	*code &= 0x7f >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code < 0xe000))
		return 0;
	return length;
}

bool is_control(u32 code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x202a && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

char *text_visible(char *out, size_t size, const char *text)
{
	size_t used = 0;

	while (*text && used + sizeof("\\xNN") <= size) {
		u32 code;
		size_t length = utf8_decode(text, &code);

		if (!length || is_control(code)) {
			used += snprintf(out + used, size - used, "\\x%02x", (u8)*text++);
			continue;
		}
		memcpy(out + used, text, length);
		used += length;
		text += length;
	}
	out[used] = '\0';
	return out;
}

char *text_vformat(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) >= 0)
		return text;
	error_set_no_memory();
	return NULL;
}

char *text_format(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = text_vformat(format, args);
	va_end(args);
	return text;
}

bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);

	return length >= tail && !strcmp(text + length - tail, suffix);
}

u64 text_hash(const char *text)
{
	u64 hash = 0;

	for (; *text; text++)
		hash = hash_mix(hash, (u8)*text);
	return hash;
}
