// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/array.h"

#include <stdlib.h>
#include <string.h>

#include "util/error.h"

int array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	size_t grown = max(needed, *capacity * 2);
	char *block;

	memcpy(&block, items, sizeof(block));
	block = reallocarray(block, grown, item_size);
	if (!block)
		return fail_no_memory();
	memset(block + *capacity * item_size, 0, (grown - *capacity) * item_size);
	memcpy(items, &block, sizeof(block));
	*capacity = grown;
	return 0;
}
