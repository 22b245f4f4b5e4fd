// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "runtime/symbol_match.h"

#include <fnmatch.h>
#include <libiberty/demangle.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"

#define NR_SUGGESTIONS 3
#define MAX_COMPARED   96

char *symbol_display_name(const char *name, bool with_parameters)
{
	char *text;

	errno = 0;
	text = cplus_demangle_v3(name, DMGL_ANSI | (with_parameters ? DMGL_PARAMS : 0));
	if (!text && errno != ENOMEM)
		text = strdup(name);
	if (!text)
		error_set_no_memory();
	return text;
}

/* A star among a function's parameters is a pointer. */
static bool is_glob(const char *pattern)
{
	return strcspn(pattern, "*?[") < strcspn(pattern, "(");
}

static bool text_matches(const char *pattern, const char *text)
{
	return !strcmp(pattern, text) || (is_glob(pattern) && !fnmatch(pattern, text, 0));
}

bool symbol_matches(const char *pattern, const char *name)
{
	char *demangled;
	bool matches;

	/* Parts that the compiler split off are reached through their function. */
	if (strstr(name, ".cold"))
		return false;
	if (text_matches(pattern, name))
		return true;
	demangled = symbol_display_name(name, strchr(pattern, '('));
	matches = demangled && text_matches(pattern, demangled);
	free(demangled);
	return matches;
}

static size_t edit_distance(const char *a, const char *b)
{
	size_t length = strnlen(b, MAX_COMPARED), row[MAX_COMPARED + 1];

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (size_t i = 0; a[i] && i < MAX_COMPARED; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replaced = diagonal + (a[i] != b[j - 1]);

			diagonal = row[j];
			row[j] = min(replaced, min(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

struct suggestion {
	char name[MAX_COMPARED + 1];
	size_t distance;
};

static void suggest(struct suggestion *best, const char *name, size_t distance)
{
	for (int i = 0; i < NR_SUGGESTIONS && strncmp(best[i].name, name, MAX_COMPARED) != 0; i++) {
		if (*best[i].name && best[i].distance <= distance)
			continue;
		memmove(best + i + 1, best + i, (NR_SUGGESTIONS - 1 - i) * sizeof(*best));
		snprintf(best[i].name, sizeof(best[i].name), "%s", name);
		best[i].distance = distance;
		return;
	}
}

int symbol_fail_unknown(const struct image *image, const char *file, const char *pattern)
{
	struct suggestion best[NR_SUGGESTIONS] = { 0 };
	size_t count;
	const struct symbol *functions = image_functions(image, &count);

	for (size_t i = 0; i < count; i++) {
		char *name = strncmp(pattern, "_Z", 2) ?
				     symbol_display_name(functions[i].name, strchr(pattern, '(')) :
				     strdup(functions[i].name);

		if (name)
			suggest(best, name,
				strstr(name, pattern) ? 1 : edit_distance(pattern, name));
		free(name);
	}
	if (!count)
		return fail(ENOENT,
			    "%s has no function '%s', or any other symbol; use an unstripped build",
			    file, pattern);
	return fail(ENOENT, "%s has no function '%s'; the nearest are %s%s%s%s%s", file, pattern,
		    best[0].name, *best[1].name ? ", " : "", best[1].name,
		    *best[2].name ? ", " : "", best[2].name);
}
