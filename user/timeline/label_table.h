/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The labels of a stream being read, by GUID. Writers declare a label again for each use, so old
 * ones are forgotten to keep memory flat. Words, which are declared once, stay.
 */
#ifndef NNSNOOP_TIMELINE_LABEL_TABLE_H
#define NNSNOOP_TIMELINE_LABEL_TABLE_H

#include "timeline/decode.h"
#include "timeline/label.h"
#include "util/hashmap.h"

struct label {
	enum word word;
	char text[];
};

/* A zeroed struct is an empty table. */
struct label_table {
	struct hashmap words;
	struct hashmap recent;
	struct hashmap older;
	size_t recent_bytes;
	u32 nr_unnamed_classes;
	bool escaped;
};

int label_table_add(struct label_table *table, u64 guid, const char *text);
/* Lets the GUID of an event class stand for the word that names it. */
int label_table_add_class(struct label_table *table, const struct message *message);
/* Before 20.05 Arm NN used its words without declaring them: assumes libstdc++'s GUIDs. */
int label_table_assume_words(struct label_table *table);
/* Drops a label that is not a word. */
void label_table_forget(struct label_table *table, u64 guid);
/* NULL if it is unknown. */
const struct label *label_table_get(const struct label_table *table, u64 guid);
enum word label_table_word(const struct label_table *table, u64 guid);
void label_table_clear(struct label_table *table);

#endif
