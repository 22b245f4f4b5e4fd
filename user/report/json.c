// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/json.h"

#include "util/text.h"

void json_string(FILE *out, const char *text)
{
	if (!text) {
		fputs("null", out);
		return;
	}
	putc_unlocked('"', out);
	while (*text) {
		u32 code;
		size_t length = utf8_decode(text, &code);

		if (!length)
			fprintf(out, "\\\\x%02x", (u8)*text);
		else if (code == '"' || code == '\\')
			fprintf(out, "\\%c", *text);
		else if (is_control(code))
			fprintf(out, "\\u%04x", code);
		else if (length == 1)
			putc_unlocked(*text, out);
		else
			fwrite(text, 1, length, out);
		text += length ?: 1;
	}
	putc_unlocked('"', out);
}
