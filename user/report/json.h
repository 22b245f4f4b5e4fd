/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Writing JSON. */
#ifndef NNSNOOP_REPORT_JSON_H
#define NNSNOOP_REPORT_JSON_H

#include <stdio.h>

/* With its quotes, or null for NULL. A byte that is not UTF-8 becomes the four characters \xNN. */
void json_string(FILE *out, const char *text);

#endif
