// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "support/sample.h"
#include "support/unit.h"
#include "util/array.h"
#include "util/hashmap.h"
#include "util/text.h"
#include "util/units.h"

static bool is_odd(void *value, void *context)
{
	return ((char *)value - (char *)context) % 2;
}

static void hashmap_agrees_with_an_array(void **state)
{
	struct hashmap map = { 0 };
	char present[300] = { 0 };
	u64 seed = 1;

	for (int step = 0; step < 20000; step++) {
		u32 key = sample_random(&seed, sizeof(present));

		assert_ptr_equal(hashmap_remove(&map, key), present[key] ? &present[key] : NULL);
		present[key] = (char)sample_random(&seed, 2);
		if (present[key])
			assert_ok(hashmap_put(&map, key, &present[key]));
	}
	hashmap_remove_if(&map, is_odd, present);
	for (u32 key = 0; key < sizeof(present); key++)
		assert_int_equal(!!hashmap_get(&map, key), present[key] && key % 2 == 0);
	hashmap_clear(&map, NULL);
}

static void arrays_keep_old_items_and_zero_new_ones(void **state)
{
	size_t capacity = 0;
	u32 *items = NULL;

	assert_ok(array_grow(&items, &capacity, 1, sizeof(*items)));
	items[0] = 7;
	assert_ok(array_reserve(items, capacity, 100));
	assert_int_equal(items[0], 7);
	assert_int_equal(items[99], 0);
	free(items);
}

static void text_is_made_visible(void **state)
{
	char out[64];

	assert_string_equal(text_visible(out, sizeof(out), "é\n\xc0\x80\xc2\x9b\xe2\x82"),
			    "é\\x0a\\xc0\\x80\\xc2\\x9b\\xe2\\x82");
	assert_string_equal(text_visible(out, 8, "ééééé"), "éé");
}

static void units_are_parsed(void **state)
{
	static const char *const bad[] = {
		"", "-1", "1e3", "0x10", "1.2.3", "5x", "99999999999999999999"
	};
	u64 value;

	assert_ok(parse_duration("1.5m", &value));
	assert_int_equal(value, 90 * NSEC_PER_SEC);
	assert_ok(parse_size("4m", &value));
	assert_int_equal(value, 4 << 20);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_int_equal(parse_duration(bad[i], &value), -EINVAL);
		assert_int_equal(parse_size(bad[i], &value), -EINVAL);
		assert_int_equal(parse_count(bad[i], &value), -EINVAL);
	}
}

static void units_are_printed(void **state)
{
	char out[UNIT_TEXT_SIZE];

	assert_string_equal(format_duration(out, 999), "999 ns");
	assert_string_equal(format_duration(out, 999600), "1.00 ms");
	assert_string_equal(format_size(out, 1536), "1.50 KiB");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hashmap_agrees_with_an_array),
		cmocka_unit_test(arrays_keep_old_items_and_zero_new_ones),
		cmocka_unit_test(text_is_made_visible),
		cmocka_unit_test(units_are_parsed),
		cmocka_unit_test(units_are_printed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
