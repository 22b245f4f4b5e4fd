/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds functions by mangled name, demangled name or glob. */
#ifndef NNSNOOP_RUNTIME_SYMBOL_MATCH_H
#define NNSNOOP_RUNTIME_SYMBOL_MATCH_H

#include "binary/image.h"

/* Demangled, with its parameters only if asked. The caller frees it. */
char *symbol_display_name(const char *name, bool with_parameters);
bool symbol_matches(const char *pattern, const char *name);
/* Fails with -ENOENT, naming the functions whose names are nearest to @pattern. */
int symbol_fail_unknown(const struct image *image, const char *file, const char *pattern);

#endif
