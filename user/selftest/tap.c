// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "selftest/tap.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/text.h"

#define SUMMARY_SIZE 160

/* Skipped cases have no part in the rate, which is rounded down so that 100% means all. */
static char *summarise(char text[SUMMARY_SIZE], const struct tally *tally)
{
	size_t passed = tally->counts[VERDICT_PASSED], failed = tally->counts[VERDICT_FAILED];
	char rate[24] = "-";

	if (passed + failed)
		snprintf(rate, sizeof(rate), "%zu%%", 100 * passed / (passed + failed));
	snprintf(text, SUMMARY_SIZE,
		 "%zu/%zu run, %zu passed, %zu failed, %zu skipped, pass rate %s", tally->run,
		 tally->total, passed, failed, tally->counts[VERDICT_SKIPPED], rate);
	return text;
}

/*
 * A serial console, which is usually a log, has no width. The reader of a pipe would print
 * into the middle of the line.
 */
static size_t live_columns(void)
{
	struct winsize size;
	struct stat output;

	if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) || !strcmp(getenv("TERM") ?: "", "dumb") ||
	    fstat(STDOUT_FILENO, &output) || S_ISFIFO(output.st_mode))
		return 0;
	return size.ws_col;
}

static void show_line(struct tally *tally)
{
	char text[SUMMARY_SIZE];

	fflush(stdout);
	tally->is_line_shown = strlen(summarise(text, tally)) < live_columns();
	if (tally->is_line_shown)
		fputs(text, stderr);
}

static void clear_line(const struct tally *tally)
{
	if (tally->is_line_shown)
		fputs("\r\033[K", stderr);
}

void tap_begin(struct tally *tally, size_t total)
{
	*tally = (struct tally){ total };
	printf("TAP version 13\n1..%zu\n", total);
	show_line(tally);
}

void tap_add(struct tally *tally, const char *name, const struct outcome *outcome)
{
	char reason[sizeof(outcome->reason)];

	clear_line(tally);
	tally->run++;
	tally->counts[outcome->verdict]++;
	text_visible(reason, sizeof(reason), outcome->reason);
	if (outcome->verdict == VERDICT_FAILED)
		printf("# %s: %s\nnot ok %zu %s\n", name, reason, tally->run, name);
	else if (outcome->verdict == VERDICT_SKIPPED)
		printf("ok %zu %s # SKIP %s\n", tally->run, name, reason);
	else
		printf("ok %zu %s\n", tally->run, name);
	show_line(tally);
}

int tap_end(struct tally *tally)
{
	char text[SUMMARY_SIZE];

	clear_line(tally);
	printf("# %s\n", summarise(text, tally));
	if (tally->counts[VERDICT_FAILED])
		return EXIT_FAILURE;
	return tally->counts[VERDICT_PASSED] ? EXIT_SUCCESS : EXIT_SKIPPED;
}
