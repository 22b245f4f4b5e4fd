/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the selftest does in place of an init, when it is all that an initramfs holds. */
#ifndef NNSNOOP_SELFTEST_INIT_H
#define NNSNOOP_SELFTEST_INIT_H

#include "util/base.h"

/* As pid 1 without /proc, mounts what the cases need. True if this is the machine's own init. */
bool init_prepare(void);
/* Prints @status and powers off, because the kernel panics if init exits. */
void init_power_off(int status);

#endif
