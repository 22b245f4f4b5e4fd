// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "util/text.h"

#define MESSAGE_SIZE 2048

static __thread char message[MESSAGE_SIZE];
static __thread u64 nr_memory_failures;
static void (*notice_receiver)(const char *text);

void error_set(const char *format, ...)
{
	char text[MESSAGE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	memcpy(message, text, strlen(text) + 1);
}

const char *error_text(void)
{
	return message;
}

void error_set_no_memory(void)
{
	nr_memory_failures++;
	error_set("out of memory");
}

u64 memory_failures(void)
{
	return nr_memory_failures;
}

bool is_shortage(int code)
{
	return code == ENOMEM || code == EMFILE || code == ENFILE;
}

void notice(const char *format, ...)
{
	char text[MESSAGE_SIZE], visible[MESSAGE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (notice_receiver)
		notice_receiver(text);
	else
		fprintf(stderr, "nnsnoop: %s\n", text_visible(visible, sizeof(visible), text));
}

void notice_divert(void (*receiver)(const char *text))
{
	notice_receiver = receiver;
}
