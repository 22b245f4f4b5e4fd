// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "timeline/label_table.h"

#include <stdlib.h>
#include <string.h>

#include "util/error.h"

enum {
	GENERATION_BYTES = 4 << 20,
	WORD_LIMIT = 4096,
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
	if (table->words.count > WORD_LIMIT)
		return fail(E2BIG, "well-known labels are over the limit of %d", WORD_LIMIT);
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

int label_table_add_class(struct label_table *table, const struct message *message)
{
	enum word word = label_table_word(table, message->class_name);

	/* Classes without names come as a pair, the start first. */
	if (message->legacy)
		word = table->nr_unnamed_classes++ % 2 ? WORD_END_OF_LIFE : WORD_START_OF_LIFE;
	return label_table_add(table, message->guid, word_text(word));
}

int label_table_assume_words(struct label_table *table)
{
	int err = 0;

	for (enum word word = WORD_NAME; word <= WORD_END_OF_LIFE && !err; word++) {
		const char *text = word_text(word);

		err = label_table_add(table, static_guid(text, strlen(text)), text);
		if (!err && word_event_class(word))
			err = label_table_add(table, word_event_class(word), text);
	}
	return err;
}

void label_table_forget(struct label_table *table, u64 guid)
{
	struct label *label = hashmap_remove(&table->recent, guid);

	if (label)
		table->recent_bytes -= strlen(label->text) + 1 + BYTES_PER_ENTRY;
	free(label);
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
	table->nr_unnamed_classes = 0;
	hashmap_clear(&table->words, free);
	hashmap_clear(&table->recent, free);
	hashmap_clear(&table->older, free);
	table->recent_bytes = 0;
}
