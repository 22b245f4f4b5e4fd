// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "util/text.h"

#define MESSAGE_SIZE 2048

static __thread char message[MESSAGE_SIZE];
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
