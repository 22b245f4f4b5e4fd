// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/terminal.h"

#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "util/error.h"
#include "util/text.h"

#define NARROWEST     20
#define ESCAPE_LENGTH 4 /* \xNN */

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static int find_width(int fd)
{
	long columns = strtol(variable("COLUMNS") ?: "0", NULL, 10);
	struct winsize size;

	if (columns <= 0 && !ioctl(fd, TIOCGWINSZ, &size))
		columns = size.ws_col ?: 80;
	return columns > 0 ? (int)min(max(columns, NARROWEST), UNLIMITED_WIDTH) : UNLIMITED_WIDTH;
}

void terminal_init(struct terminal *terminal, FILE *out)
{
	const char *locale = variable("LC_ALL") ?: variable("LC_CTYPE") ?: variable("LANG") ?: "";

	*terminal = (struct terminal){
		.out = out,
		.width = find_width(fileno(out)),
		.colour = isatty(fileno(out)) && !variable("NO_COLOR") &&
			  strcmp(variable("TERM") ?: "", "dumb") != 0,
		.unicode = strcasestr(locale, "utf-8") || strcasestr(locale, "utf8"),
	};
}

void terminal_style(const struct terminal *terminal, enum style style)
{
	static const int codes[] = {
		[STYLE_PLAIN] = 0,  [STYLE_BOLD] = 1,	 [STYLE_DIM] = 2,   [STYLE_RED] = 31,
		[STYLE_GREEN] = 32, [STYLE_YELLOW] = 33, [STYLE_CYAN] = 36,
	};

	if (terminal->colour)
		fprintf(terminal->out, "\033[%dm", codes[style]);
}

void terminal_bar(const struct terminal *terminal, double fraction, int width)
{
	static const char *const blocks[] = { " ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	int eighths = (int)lround(fmin(fmax(fraction, 0), 1) * width * 8);

	for (int i = 0; i < width; i++, eighths -= 8) {
		if (terminal->unicode)
			fputs(blocks[min(max(eighths, 0), 8)], terminal->out);
		else
			fputc(eighths >= 4 ? '#' : ' ', terminal->out);
	}
}

/* Captures hold UTF-8 whatever the user's locale is. */
static int character_columns(u32 code)
{
	static locale_t utf8;
	static bool tried;
	locale_t previous;
	int columns;

	if (code < 0x80)
		return 1;
	if (!tried)
		utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	tried = true;
	previous = uselocale(utf8);
	columns = wcwidth((wchar_t)code);
	uselocale(previous);
	return columns < 0 ? 1 : columns;
}

/* Steps over a character, printing it unless @out is NULL. Returns its columns. */
static int step(FILE *out, const char **text)
{
	u32 code;
	size_t length = utf8_decode(*text, &code);

	if (!length || is_control(code)) {
		if (out)
			fprintf(out, "\\x%02x", (u8) * *text);
		++*text;
		return ESCAPE_LENGTH;
	}
	if (out)
		fwrite(*text, 1, length, out);
	*text += length;
	return character_columns(code);
}

void print_character(FILE *out, const char **text)
{
	step(out, text);
}

/* Steps over as many characters as fit in @width. Returns their columns. */
static int take(FILE *out, const char **text, int width)
{
	int used = 0;

	for (const char *next = *text; *next && used + step(NULL, &next) <= width;)
		used += step(out, text);
	return used;
}

int text_columns(const char *text)
{
	return text ? take(NULL, &text, UNLIMITED_WIDTH) : 1;
}

/* Layer names tend to differ at the end, so most of the room goes to that. */
int print_fitted(FILE *out, const char *text, int width)
{
	int left = text_columns(text), used;

	text = text ?: "-";
	if (left <= width || width < 4)
		return take(out, &text, width);
	used = take(out, &text, (width - 2) / 3);
	left -= used;
	fputs("..", out);
	used += 2;
	while (*text && left > width - used)
		left -= step(NULL, &text);
	return used + take(out, &text, width - used);
}

void print_padded(FILE *out, const char *text, int width)
{
	int used = print_fitted(out, text, width);

	fprintf(out, "%*s", max(width - used, 0), "");
}

static void print_wrapped(const struct terminal *terminal, int indent, const char *text)
{
	for (int margin = indent; *text; margin = indent + 2) {
		const char *end = text, *space;

		take(NULL, &end, max(terminal->width - margin, ESCAPE_LENGTH));
		space = *end ? memrchr(text + 1, ' ', end - text) : NULL;
		end = space ?: end;
		fprintf(terminal->out, "%*s", margin, "");
		while (text < end)
			step(terminal->out, &text);
		fputc('\n', terminal->out);
		text += strspn(text, " ");
	}
}

static bool has_lost_line; /* which finish_output() reports, as it does a failed write */

void terminal_line(const struct terminal *terminal, int indent, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = text_vformat(format, args);
	va_end(args);
	print_wrapped(terminal, indent, text ?: "(out of memory)");
	has_lost_line |= !text;
	free(text);
}

int finish_output(FILE *out, const char *what)
{
	if (has_lost_line)
		return fail_no_memory();
	if (fflush(out) || ferror(out))
		return fail(errno, "cannot write %s: %s", what, strerror(errno));
	return 0;
}
