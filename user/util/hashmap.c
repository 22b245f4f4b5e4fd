// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/hashmap.h"

#include <stdlib.h>

#include "util/error.h"

static size_t home_slot(const struct hashmap *map, u64 key)
{
	key = (key ^ key >> 32) * 0x9e3779b97f4a7c15ULL;
	return (key ^ key >> 29) & (map->capacity - 1);
}

static size_t find_slot(const struct hashmap *map, u64 key)
{
	size_t slot = home_slot(map, key);

	while (map->entries[slot].value && map->entries[slot].key != key)
		slot = (slot + 1) & (map->capacity - 1);
	return slot;
}

void *hashmap_get(const struct hashmap *map, u64 key)
{
	return map->count ? map->entries[find_slot(map, key)].value : NULL;
}

static int grow(struct hashmap *map)
{
	struct hashmap grown = { .capacity = max(map->capacity * 2, 16), .count = map->count };

	grown.entries = calloc(grown.capacity, sizeof(*grown.entries));
	if (!grown.entries)
		return fail_no_memory();
	for (size_t i = 0; i < map->capacity; i++)
		if (map->entries[i].value)
			grown.entries[find_slot(&grown, map->entries[i].key)] = map->entries[i];
	free(map->entries);
	*map = grown;
	return 0;
}

int hashmap_put(struct hashmap *map, u64 key, void *value)
{
	struct hashmap_entry *entry;

	if (map->count * 2 >= map->capacity && grow(map))
		return -ENOMEM;
	entry = &map->entries[find_slot(map, key)];
	map->count += !entry->value;
	*entry = (struct hashmap_entry){ key, value };
	return 0;
}

/* Moves later entries back over the hole, so that the map needs no tombstones. */
static void remove_slot(struct hashmap *map, size_t hole)
{
	size_t mask = map->capacity - 1;

	for (size_t slot = (hole + 1) & mask; map->entries[slot].value; slot = (slot + 1) & mask) {
		size_t home = home_slot(map, map->entries[slot].key);

		if (((slot - home) & mask) >= ((slot - hole) & mask)) {
			map->entries[hole] = map->entries[slot];
			hole = slot;
		}
	}
	map->entries[hole].value = NULL;
	map->count--;
}

void *hashmap_remove(struct hashmap *map, u64 key)
{
	size_t slot;
	void *value;

	if (!map->count)
		return NULL;
	slot = find_slot(map, key);
	value = map->entries[slot].value;
	if (value)
		remove_slot(map, slot);
	return value;
}

void hashmap_remove_if(struct hashmap *map, bool (*drop)(void *value, void *context), void *context)
{
	for (size_t slot = 0; slot < map->capacity; slot++)
		while (map->entries[slot].value && drop(map->entries[slot].value, context))
			remove_slot(map, slot);
}

void hashmap_clear(struct hashmap *map, void (*release)(void *value))
{
	void *value;

	if (release)
		hashmap_for_each(map, value)
			release(value);
	free(map->entries);
	*map = (struct hashmap){ 0 };
}
