/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A map from any 64-bit key to a non-NULL pointer. A zeroed struct is an empty map. */
#ifndef NNSNOOP_UTIL_HASHMAP_H
#define NNSNOOP_UTIL_HASHMAP_H

#include "util/base.h"

struct hashmap_entry {
	u64 key;
	void *value;
};

struct hashmap {
	struct hashmap_entry *entries;
	size_t capacity;
	size_t count;
};

void *hashmap_get(const struct hashmap *map, u64 key);
/* Replaces any value that @key had. */
int hashmap_put(struct hashmap *map, u64 key, void *value);
/* Returns the value that @key had. */
void *hashmap_remove(struct hashmap *map, u64 key);
/* Removes each value for which @drop, which may free it, returns true. It may be asked twice. */
void hashmap_remove_if(struct hashmap *map, bool (*drop)(void *value, void *context),
		       void *context);
/* Empties the map, passing each value to @release unless that is NULL. */
void hashmap_clear(struct hashmap *map, void (*release)(void *value));

/* The map must not change during the loop. */
#define hashmap_for_each(map, item)                              \
	for (size_t slot_ = 0; slot_ < (map)->capacity; slot_++) \
		if (((item) = (map)->entries[slot_].value) != NULL)

#endif
