/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NNSNOOP_BINARY_CAPSTONE_MEMORY_H
#define NNSNOOP_BINARY_CAPSTONE_MEMORY_H

#include "util/base.h"

/* Call before cs_open(). A failure then shows only in memory_failures(). */
void capstone_guard_memory(void);

#endif
