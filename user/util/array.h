/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Growing arrays. */
#ifndef NNSNOOP_UTIL_ARRAY_H
#define NNSNOOP_UTIL_ARRAY_H

#include "util/base.h"

int array_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* Makes @items (a pointer variable) hold at least @needed items. New ones are zeroed. */
#define array_reserve(items, capacity, needed) \
	((needed) <= (capacity) ? 0 : array_grow(&(items), &(capacity), (needed), sizeof(*(items))))

#endif
