// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/lockdown.h"

#include <string.h>

#include "util/file.h"

bool has_lockdown(const char *mode)
{
	char modes[64];

	return !read_small_file(modes, sizeof(modes), "/sys/kernel/security/lockdown") &&
	       strstr(modes, mode);
}
