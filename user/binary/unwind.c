// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "binary/unwind.h"

#include <stdlib.h>
#include <string.h>

#include "binary/cursor.h"
#include "util/array.h"

struct common_entry {
	u8 range_encoding;
	u8 call_site_encoding;
	u64 code_unit;
	bool has_data;
};

static bool read_common_entry(struct cursor cursor, struct common_entry *entry)
{
	char letters[8] = "";
	u64 version;

	*entry = (struct common_entry){ .call_site_encoding = ENCODING_OMITTED };
	take(&cursor, 8);
	version = take(&cursor, 1);
	for (size_t i = 0; (letters[i] = (char)take(&cursor, 1)); i++)
		if (i == sizeof(letters) - 1)
			return false;
	entry->code_unit = take_leb128(&cursor);
	take_leb128(&cursor);
	version == 1 ? take(&cursor, 1) : take_leb128(&cursor);
	for (const char *letter = letters; *letter; letter++) {
		if (*letter == 'z') {
			entry->has_data = true;
			take_leb128(&cursor);
		} else if (*letter == 'R') {
			entry->range_encoding = take(&cursor, 1);
		} else if (*letter == 'L') {
			entry->call_site_encoding = take(&cursor, 1);
		} else if (*letter == 'P') {
			take_encoded(&cursor, take(&cursor, 1));
		} else if (!strchr("SBG", *letter)) {
			return false;
		}
	}
	return !cursor.failed;
}

/* @cursor is just past an entry's length. */
static bool read_range(struct cursor cursor, u64 length, struct code_range *range)
{
	struct cursor common = cursor;
	struct common_entry entry;
	size_t end = min(cursor.at + length, cursor.size), rules;
	u64 distance = take(&cursor, 4), data_size;

	common.at -= distance;
	if (!distance || !read_common_entry(common, &entry))
		return false;
	range->start = take_encoded(&cursor, entry.range_encoding);
	range->end = range->start + take_encoded(&cursor, entry.range_encoding & ENCODING_FORMAT);
	range->call_sites = 0;
	data_size = entry.has_data ? take_leb128(&cursor) : 0;
	rules = min(cursor.at + min(data_size, length), end);
	if (data_size && entry.call_site_encoding != ENCODING_OMITTED)
		range->call_sites = take_encoded(&cursor, entry.call_site_encoding);
	range->rules = cursor.bytes + rules;
	range->rules_size = end - rules;
	range->code_unit = entry.code_unit;
	return !cursor.failed && range->start && range->start < range->end;
}

static int compare_starts(const void *left, const void *right)
{
	const struct code_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

int unwind_table_read(struct image *image, struct unwind_table *table)
{
	struct cursor cursor = { 0 };
	u64 length;

	cursor.bytes = image_section(image, ".eh_frame", &cursor.address, &cursor.size);
	while (cursor.bytes && (length = take(&cursor, 4))) {
		if (array_reserve(table->ranges, table->capacity, table->count + 1))
			return -ENOMEM;
		table->count += read_range(cursor, length, &table->ranges[table->count]);
		cursor.at += length;
	}
	if (table->count)
		qsort(table->ranges, table->count, sizeof(*table->ranges), compare_starts);
	return 0;
}

void unwind_table_release(struct unwind_table *table)
{
	free(table->ranges);
}

static int compare_within(const void *key, const void *item)
{
	const struct code_range *range = item;
	u64 address = *(const u64 *)key;

	return address < range->start ? -1 : address >= range->end;
}

const struct code_range *unwind_find_range(const struct unwind_table *table, u64 address)
{
	if (!table->count)
		return NULL;
	return bsearch(&address, table->ranges, table->count, sizeof(*table->ranges),
		       compare_within);
}

u64 unwind_landing_pad(struct image *image, const struct unwind_table *table, u64 address)
{
	const struct code_range *range = unwind_find_range(table, address);
	struct cursor cursor = { 0 };
	u64 pads, end;
	u8 encoding;

	cursor.bytes = image_section(image, ".gcc_except_table", &cursor.address, &cursor.size);
	if (!cursor.bytes || !range || !range->call_sites)
		return 0;
	cursor.at = range->call_sites - cursor.address;
	encoding = take(&cursor, 1);
	pads = encoding == ENCODING_OMITTED ? range->start : take_encoded(&cursor, encoding);
	if (take(&cursor, 1) != ENCODING_OMITTED)
		take_leb128(&cursor);
	encoding = take(&cursor, 1);
	end = take_leb128(&cursor);
	end += cursor.at;
	while (cursor.at < end && !cursor.failed) {
		u64 start = range->start + take_encoded(&cursor, encoding);
		u64 length = take_encoded(&cursor, encoding);
		u64 pad = take_encoded(&cursor, encoding);

		take_leb128(&cursor);
		if (address - start < length)
			return pad && !cursor.failed ? pads + pad : 0;
	}
	return 0;
}
