// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "binary/unwind.h"

#include <stdlib.h>
#include <string.h>

#include "util/array.h"

/* Pointer encodings of the exception frame format. */
#define ENCODING_FORMAT	     0x0f
#define ENCODING_BASE	     0x70
#define ENCODING_PC_RELATIVE 0x10
#define ENCODING_OMITTED     0xff

/* Reads past the end give zeros and set @failed, so that callers check once. */
struct cursor {
	const u8 *bytes;
	size_t size, at;
	u64 address;
	bool failed;
};

struct common_entry {
	u8 range_encoding;
	u8 call_site_encoding;
	bool has_data;
};

static u64 take(struct cursor *cursor, size_t size)
{
	u64 value = 0;

	if (cursor->at > cursor->size || size > cursor->size - cursor->at) {
		cursor->failed = true;
		return 0;
	}
	memcpy(&value, cursor->bytes + cursor->at, size);
	cursor->at += size;
	return value;
}

static u64 take_leb128(struct cursor *cursor)
{
	u64 value = 0, byte = 0x80;

	for (int shift = 0; shift < 64 && (byte & 0x80); shift += 7) {
		byte = take(cursor, 1);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

static u64 take_encoded(struct cursor *cursor, u8 encoding)
{
	u64 here = cursor->address + cursor->at, value = 0;

	switch (encoding & ENCODING_FORMAT) {
	case 0x0:
	case 0x4:
	case 0xc:
		value = take(cursor, 8);
		break;
	case 0x1:
		value = take_leb128(cursor);
		break;
	case 0x3:
		value = take(cursor, 4);
		break;
	case 0xb:
		value = (s32)take(cursor, 4);
		break;
	default:
		cursor->failed = true;
	}
	if ((encoding & ENCODING_BASE) > ENCODING_PC_RELATIVE)
		cursor->failed = true;
	return value && (encoding & ENCODING_BASE) ? here + value : value;
}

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
	take_leb128(&cursor);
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
static bool read_range(struct cursor cursor, struct code_range *range)
{
	struct cursor common = cursor;
	struct common_entry entry;
	u64 distance = take(&cursor, 4);

	common.at -= distance;
	if (!distance || !read_common_entry(common, &entry))
		return false;
	range->start = take_encoded(&cursor, entry.range_encoding);
	range->end = range->start + take_encoded(&cursor, entry.range_encoding & ENCODING_FORMAT);
	range->call_sites = 0;
	if (entry.has_data && take_leb128(&cursor) && entry.call_site_encoding != ENCODING_OMITTED)
		range->call_sites = take_encoded(&cursor, entry.call_site_encoding);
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
		table->count += read_range(cursor, &table->ranges[table->count]);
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
