/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NNSNOOP_UTIL_LOCKDOWN_H
#define NNSNOOP_UTIL_LOCKDOWN_H

#include "util/base.h"

/* @mode is in brackets, as the kernel marks the current one. */
bool has_lockdown(const char *mode);

#endif
