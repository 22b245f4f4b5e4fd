/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Output for people: its width, its colours, and text from a capture fitted into columns. */
#ifndef NNSNOOP_REPORT_TERMINAL_H
#define NNSNOOP_REPORT_TERMINAL_H

#include <stdio.h>

#include "util/base.h"

/* The width of a file or a pipe, where nothing needs to be cut. */
#define UNLIMITED_WIDTH (1 << 24)

struct terminal {
	FILE *out;
	int width;
	bool colour;
	bool unicode; /* block characters may be used */
};

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_RED,
	STYLE_GREEN,
	STYLE_YELLOW,
	STYLE_CYAN,
};

/* COLUMNS overrides the width. Colour needs a terminal that is not dumb, and no NO_COLOR. */
void terminal_init(struct terminal *terminal, FILE *out);
void terminal_style(const struct terminal *terminal, enum style style);
/* Fills @fraction of exactly @width columns. */
void terminal_bar(const struct terminal *terminal, double fraction, int width);
/* One line, broken at spaces to fit; further lines are indented by two more than @indent. */
void terminal_line(const struct terminal *terminal, int indent, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* Prints the next character of *@text, as \xNN if need be, and steps over it. */
void print_character(FILE *out, const char **text);

/* These spell control characters and invalid UTF-8 as \xNN, and NULL as "-". */
int text_columns(const char *text);
/* At most @width columns, with ".." for the middle of a longer text. Returns the columns used. */
int print_fitted(FILE *out, const char *text, int width);
/* The same, padded to exactly @width. */
void print_padded(FILE *out, const char *text, int width);

/* Flushes @out, and fails if any write to it did. @what is like "the report". */
int finish_output(FILE *out, const char *what);

#endif
