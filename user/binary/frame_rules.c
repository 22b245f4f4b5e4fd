// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Runs a function's call frame instructions, for the one rule that says where its frame is. */
#include "binary/unwind.h"

#include "binary/cursor.h"

#define MAX_REMEMBERED 8

enum {
	ADVANCE_1 = 0x02,
	ADVANCE_2,
	ADVANCE_4,
	REMEMBER_STATE = 0x0a,
	RESTORE_STATE,
	DEFINE_FRAME,
	DEFINE_FRAME_REGISTER,
	DEFINE_FRAME_OFFSET,
	DEFINE_FRAME_EXPRESSION,
	ADVANCE = 0x40,
	SAVED_AT = 0x80,
	RESTORED = 0xc0,
};

/* For the others: 'n' is a number to skip, and 'b' a block with its length. */
static const char *const other_operands[ADVANCE] = {
	[0x00] = "",   [0x05] = "nn", [0x06] = "n",  [0x07] = "n",  [0x08] = "n",
	[0x09] = "nn", [0x10] = "nb", [0x11] = "nn", [0x14] = "nn", [0x15] = "nn",
	[0x16] = "nb", [0x2d] = "",   [0x2e] = "n",
};

struct rule {
	u64 base, offset;
};

struct rules {
	struct cursor cursor;
	struct rule current, remembered[MAX_REMEMBERED];
	size_t nr_remembered;
};

static void skip_operands(struct cursor *cursor, const char *operands)
{
	cursor->failed |= !operands;
	for (; operands && *operands; operands++) {
		u64 number = take_leb128(cursor);

		cursor->at += *operands == 'b' ? min(number, cursor->size) : 0;
	}
}

static void remember_or_restore(struct rules *rules, bool remembers)
{
	if (rules->nr_remembered == (remembers ? MAX_REMEMBERED : 0))
		rules->cursor.failed = true;
	else if (remembers)
		rules->remembered[rules->nr_remembered++] = rules->current;
	else
		rules->current = rules->remembered[--rules->nr_remembered];
}

/* Returns how far the instruction moves on in the code. */
static u64 apply(struct rules *rules, u8 opcode)
{
	struct cursor *cursor = &rules->cursor;

	switch (opcode & RESTORED ?: opcode) {
	case ADVANCE:
		return opcode - ADVANCE;
	case ADVANCE_1:
	case ADVANCE_2:
	case ADVANCE_4:
		return take(cursor, 1 << (opcode - ADVANCE_1));
	case SAVED_AT:
		take_leb128(cursor);
		break;
	case RESTORED:
		break;
	case REMEMBER_STATE:
	case RESTORE_STATE:
		remember_or_restore(rules, opcode == REMEMBER_STATE);
		break;
	case DEFINE_FRAME:
	case DEFINE_FRAME_REGISTER:
	case DEFINE_FRAME_OFFSET:
		if (opcode != DEFINE_FRAME_OFFSET)
			rules->current.base = take_leb128(cursor);
		if (opcode != DEFINE_FRAME_REGISTER)
			rules->current.offset = take_leb128(cursor);
		break;
	case DEFINE_FRAME_EXPRESSION:
		skip_operands(cursor, "b");
		rules->current.base = ~0ULL;
		break;
	default:
		skip_operands(cursor, other_operands[opcode]);
	}
	return 0;
}

bool unwind_is_frameless(struct image *image, const struct unwind_table *table, u64 address)
{
	static const struct rule on_entry[] = {
		[ARCH_X86_64] = { 7, 8 }, [ARCH_ARM64] = { 31, 0 }
	};
	const struct rule *entry = &on_entry[image_architecture(image)];
	const struct code_range *range = unwind_find_range(table, address);
	struct rules rules = { .current = *entry };

	if (!range)
		return false;
	rules.cursor = (struct cursor){ range->rules, range->rules_size };
	for (u64 at = range->start;
	     at <= address && rules.cursor.at < rules.cursor.size && !rules.cursor.failed;)
		at += apply(&rules, take(&rules.cursor, 1)) * range->code_unit;
	return !rules.cursor.failed && rules.current.base == entry->base &&
	       rules.current.offset == entry->offset;
}
