// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "timeline/label.h"

#include <ctype.h>
#include <stdlib.h>

#include "timeline/format.h"

#define ESCAPE_LENGTH 4

static const struct {
	const char *text;
	const char *event_class; /* hashed for the class's GUID, and never sent */
} words[NR_WORDS] = {
	[WORD_NONE] = { "" },
	[WORD_NAME] = { "name" },
	[WORD_TYPE] = { "type" },
	[WORD_INDEX] = { "index" },
	[WORD_BACKEND_ID] = { "backendId" },
	[WORD_CHILD] = { "child" },
	[WORD_EXECUTION_OF] = { "execution_of" },
	[WORD_PROCESS_ID] = { "processId" },
	[WORD_LAYER] = { "layer" },
	[WORD_WORKLOAD] = { "workload" },
	[WORD_NETWORK] = { "network" },
	[WORD_CONNECTION] = { "connection" },
	[WORD_INFERENCE] = { "inference" },
	[WORD_WORKLOAD_EXECUTION] = { "workload_execution" },
	[WORD_START_OF_LIFE] = { "start_of_life", "ARMNN_PROFILING_SOL" },
	[WORD_END_OF_LIFE] = { "end_of_life", "ARMNN_PROFILING_EOL" },
	[WORD_OPERATOR] = { "operator" },
	[WORD_INPUTS] = { "inputs" },
	[WORD_OUTPUTS] = { "outputs" },
	[WORD_RUNTIME] = { "runtime" },
	[WORD_MISSING] = { "missing" },
	[WORD_LOADED_EARLIER] = { "loaded_earlier" },
	[WORD_THREAD] = { "thread" },
	[WORD_THREAD_ID] = { "threadId" },
	[WORD_LOSS] = { "loss" },
	[WORD_RECORDS] = { "records" },
	[WORD_INFERENCES] = { "inferences" },
	[WORD_REASON] = { "reason" },
	[WORD_CONTINUED] = { "continued" },
	[WORD_UNFINISHED] = { "unfinished", "NNSNOOP_UNFINISHED" },
	[WORD_WAITS] = { "waits" },
	[WORD_BATCH] = { "batch" },
	[WORD_SAMPLING] = { "sampling" },
};

const char *word_text(enum word word)
{
	return words[word].text;
}

enum word word_find(const char *text)
{
	for (enum word word = WORD_NAME; word < NR_WORDS; word++)
		if (!strcmp(text, words[word].text))
			return word;
	return WORD_NONE;
}

u64 word_event_class(enum word word)
{
	const char *text = words[word].event_class;

	return text ? static_guid(text, strlen(text)) : 0;
}

static u64 fold(u64 value)
{
	return value ^ value >> 47;
}

/* std::hash<std::string> is MurmurHash64A with this seed. Bit 63 marks a GUID as static. */
u64 static_guid(const char *text, size_t length)
{
	const u64 multiplier = 0xc6a4a7935bd1e995ULL, seed = 0xc70f6907;
	u64 hash = seed ^ length * multiplier;
	u8 tail[8] = { 0 };

	for (; length >= sizeof(tail); text += sizeof(tail), length -= sizeof(tail)) {
		hash ^= fold(get_u64((const u8 *)text) * multiplier) * multiplier;
		hash *= multiplier;
	}
	if (length) {
		memcpy(tail, text, length);
		hash = (hash ^ get_u64(tail)) * multiplier;
	}
	return fold(fold(hash) * multiplier) | 1ULL << 63;
}

static bool is_escape(const char *text)
{
	return text[0] == '\\' && text[1] == 'x' && isxdigit((u8)text[2]) && isxdigit((u8)text[3]);
}

size_t label_escape(char *out, size_t size, const char **text)
{
	static const char digits[] = "0123456789abcdef";
	size_t used = 0;

	for (; **text; ++*text) {
		u8 byte = **text;
		bool plain = byte < 0x80 && !is_escape(*text);

		if (used + (plain ? 1 : ESCAPE_LENGTH) > size)
			break;
		if (plain) {
			out[used++] = **text;
			continue;
		}
		out[used++] = '\\';
		out[used++] = 'x';
		out[used++] = digits[byte >> 4];
		out[used++] = digits[byte & 15];
	}
	return used;
}

/* The byte that the escape at @text stands for, or 0 if there is none. */
static char escaped_byte(const char *text)
{
	char digits[3] = { 0 };

	if (!is_escape(text))
		return 0;
	memcpy(digits, text + 2, 2);
	return (char)strtoul(digits, NULL, 16);
}

void label_unescape(char *text)
{
	char *out = text;

	while (*text) {
		char byte = escaped_byte(text);

		if (byte) {
			*out++ = byte;
			text += ESCAPE_LENGTH;
		} else {
			*out++ = *text++;
		}
	}
	*out = '\0';
}
