/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The value of the attribute "waits": "RUNNABLE_NS BLOCKED_NS MIGRATIONS MAJOR_FAULTS[ RIVAL]". */
#ifndef NNSNOOP_TIMELINE_WAITS_LABEL_H
#define NNSNOOP_TIMELINE_WAITS_LABEL_H

#include "model/model.h"

#define WAITS_LABEL_SIZE 96

/* Returns @out. */
char *waits_label_format(char out[WAITS_LABEL_SIZE], const struct waits *waits);
int waits_label_parse(const char *text, struct waits *waits);
/* Fails if @inference, or a finished execution of it, waited for longer than it lasted. */
int waits_check(const struct inference *inference);

#endif
