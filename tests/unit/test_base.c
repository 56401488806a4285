#include "base/clock.h"
#include "base/intern.h"
#include "base/map.h"
#include "base/text.h"
#include "unit.h"

TEST(a_map_agrees_with_an_array)
{
	uint64_t model[500] = {0}, dice = 1;
	struct map map = {0};
	size_t count = 0;

	for (int round = 0; round < 100000; round++) {
		uint64_t key = (dice = hash_mix(dice, 1)) % 500, value = dice >> 40 & 1 ? dice : 0;

		assert_int_equal(map_get(&map, key), model[key]);
		map_set(&map, key, model[key] = value);
	}
	map_for(entry, &map)
		count += model[entry->key] == entry->value;
	assert_int_equal(count, map.count);
	map_free(&map);
}

TEST(hostile_text_is_escaped)
{
	const uint16_t wide[] = {'a', 0, 0xdcff, 0x44f};
	const uint32_t wider[] = {0x1f600, 0x110000};

	assert_text(text_from_code_points(wide, sizeof(wide), 2), "a\\x00\\udcffя");
	assert_text(text_from_code_points(wider, sizeof(wider), 4), "😀\\U00110000");
	assert_text(text_from_code_points("caf\xe9", 4, 1), "café");
	assert_text(text_from_code_points("abc", 3, 0), "");
	assert_text(text_valid("\xc0\x80 \xed\xa0\x80 \xe2\x82"),
		    "\\xc0\\x80 \\xed\\xa0\\x80 \\xe2\\x82");
	assert_text(text_printable("\033[2J\n\xc2\x9b\xe2\x80\xa8"), "\\x1b[2J\\n\\x9b\\u2028");
	assert_text(text_fit("abcdefgh", 6), "abcd..");
	assert_text(text_fit("日本語", 5), "日..");
	assert_text(text_fit("abc", 0), "");
	assert_ptr_equal(intern("x\xff"), intern_printf("x\\x%s", "ff"));
}

TEST(figures_have_three_digits)
{
	assert_string_equal(text_count(1234567).text, "1,234,567");
	assert_string_equal(text_duration(999).text, "999 ns");
	assert_string_equal(text_duration(999600).text, "1.00 ms");
	assert_string_equal(text_duration(12345678).text, "12.3 ms");
	assert_string_equal(text_duration(7200 * SECOND).text, "7200 s");
	assert_string_equal(text_bytes(1500).text, "1.50 kB");
}

TEST(durations_parse)
{
	static const char *const wrong[] = {"",	   "s",	    "-1",  "0",	 "1e3",
					    "nan", "1.2.3", "1,5", "5x", "99999999999h"};
	uint64_t time = 0;

	assert_true(text_parse_duration("30", &time) && time == 30 * SECOND);
	assert_true(text_parse_duration("500ms", &time) && time == 500 * MILLISECOND);
	assert_true(text_parse_duration("1.5 M", &time) && time == 90 * SECOND);
	for (size_t i = 0; i < sizeof(wrong) / sizeof(*wrong); i++)
		assert_false(text_parse_duration(wrong[i], &time));
}

GROUP("base", cmocka_unit_test(a_map_agrees_with_an_array),
      cmocka_unit_test(hostile_text_is_escaped), cmocka_unit_test(figures_have_three_digits),
      cmocka_unit_test(durations_parse))
