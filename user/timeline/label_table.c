// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "timeline/label_table.h"

#include <stdlib.h>
#include <string.h>

#include "util/error.h"

enum {
	GENERATION_BYTES = 4 << 20,
	BYTES_PER_ENTRY = 64, /* what malloc and the map add, roughly */
};

static void start_generation(struct label_table *table)
{
	hashmap_clear(&table->older, free);
	table->older = table->recent;
	table->recent = (struct hashmap){ 0 };
	table->recent_bytes = 0;
}

int label_table_add(struct label_table *table, u64 guid, const char *text)
{
	size_t size = strlen(text) + 1;
	struct label *label;
	int err;

	if (hashmap_get(&table->recent, guid) || hashmap_get(&table->words, guid))
		return 0;
	if (table->recent_bytes > GENERATION_BYTES)
		start_generation(table);
	label = malloc(sizeof(*label) + size);
	if (!label)
		return fail_no_memory();
	memcpy(label->text, text, size);
	if (table->escaped)
		label_unescape(label->text);
	label->word = word_find(text);
	table->recent_bytes += size + BYTES_PER_ENTRY;
	err = hashmap_put(label->word ? &table->words : &table->recent, guid, label);
	if (err)
		free(label);
	return err;
}

int label_table_add_class(struct label_table *table, u64 guid, u64 name)
{
	return label_table_add(table, guid, word_text(label_table_word(table, name)));
}

const struct label *label_table_get(const struct label_table *table, u64 guid)
{
	return hashmap_get(&table->words, guid)		 ?:
		       hashmap_get(&table->recent, guid) ?:
							   hashmap_get(&table->older, guid);
}

enum word label_table_word(const struct label_table *table, u64 guid)
{
	const struct label *label = hashmap_get(&table->words, guid);

	return label ? label->word : WORD_NONE;
}

void label_table_clear(struct label_table *table)
{
	hashmap_clear(&table->words, free);
	hashmap_clear(&table->recent, free);
	hashmap_clear(&table->older, free);
	table->recent_bytes = 0;
}
