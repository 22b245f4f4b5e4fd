/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Label text: the words that carry meaning, static GUIDs, and the 7-bit escape. */
#ifndef NNSNOOP_TIMELINE_LABEL_H
#define NNSNOOP_TIMELINE_LABEL_H

#include "util/base.h"

enum word {
	WORD_NONE,

	/* Arm NN's, in the order in which it sends them. */
	WORD_NAME,
	WORD_TYPE,
	WORD_INDEX,
	WORD_BACKEND_ID,
	WORD_CHILD,
	WORD_EXECUTION_OF,
	WORD_PROCESS_ID,
	WORD_LAYER,
	WORD_WORKLOAD,
	WORD_NETWORK,
	WORD_CONNECTION,
	WORD_INFERENCE,
	WORD_WORKLOAD_EXECUTION,
	WORD_START_OF_LIFE,
	WORD_END_OF_LIFE,

	/* Ours. */
	WORD_OPERATOR,
	WORD_INPUTS,
	WORD_OUTPUTS,
	WORD_RUNTIME,
	WORD_MISSING,
	WORD_LOADED_EARLIER,
	WORD_THREAD,
	WORD_THREAD_ID,
	WORD_LOSS,
	WORD_RECORDS,
	WORD_INFERENCES,
	WORD_REASON,
	WORD_CONTINUED,
	WORD_UNFINISHED,
	WORD_WAITS,
	WORD_BATCH,
	WORD_SAMPLING,

	NR_WORDS,
};

const char *word_text(enum word word);
enum word word_find(const char *text);
/* The GUID of the event class that @word names, or 0 if it names none. */
u64 word_event_class(enum word word);

/* The GUID that Arm NN, built with 64-bit libstdc++, gives to this text. */
u64 static_guid(const char *text, size_t length);

/* Escapes as much of *@text as fits in @size bytes, and advances it. Returns the bytes used. */
size_t label_escape(char *out, size_t size, const char **text);
void label_unescape(char *text);

#endif
