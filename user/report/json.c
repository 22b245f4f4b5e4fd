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

void json_wait_sums(FILE *out, u64 total_ns, const struct wait_sums *sums)
{
	fprintf(out, ", \"on_cpu_ns\": %llu, \"runnable_ns\": %llu, \"blocked_ns\": %llu",
		total_ns - sums->runnable_ns - sums->blocked_ns, sums->runnable_ns,
		sums->blocked_ns);
	fprintf(out, ", \"migrations\": %llu, \"major_faults\": %llu", sums->migrations,
		sums->major_faults);
}

void json_waits(FILE *out, u64 duration_ns, const struct waits *waits)
{
	struct timing one = { 0 };

	timing_add_waits(&one, waits);
	json_wait_sums(out, duration_ns, &one.waits);
	if (!*waits->rival)
		return;
	fputs(", \"rival\": ", out);
	json_string(out, waits->rival);
}
