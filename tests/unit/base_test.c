#include <stdio.h>

#include "base/block_cache.h"
#include "base/cleanup.h"
#include "base/cursor.h"
#include "base/idmap.h"
#include "base/intern.h"
#include "base/text.h"
#include "unit.h"

TEST(idmap_agrees_with_an_array)
{
	void *model[300] = { 0 };
	struct idmap map = { 0 };
	uint64_t seed = 1;

	for (int step = 0; step < 20000; step++) {
		uint64_t key = random_below(&seed, ARRAY_SIZE(model));

		model[key] = random_below(&seed, 2) ? &model[step % 300] : NULL;
		if (model[key])
			idmap_set(&map, key, model[key]);
		else
			idmap_remove(&map, key);
		key = random_below(&seed, ARRAY_SIZE(model));
		assert_ptr_equal(idmap_get(&map, key), model[key]);
	}
	idmap_deinit(&map);
}

TEST(interned_strings_keep_their_numbers_and_places)
{
	struct intern set = { 0 };
	uint32_t id = intern_add_string(&set, "0");
	const char *first = intern_data(&set, id);
	char text[16];

	for (uint32_t i = 0; i < 40000; i++) {
		snprintf(text, sizeof(text), "%u", i % 20000);
		assert_int_equal(intern_add_string(&set, text), i % 20000);
	}
	assert_ptr_equal(intern_data(&set, 0), first);
	assert_string_equal(intern_data(&set, 19999), "19999");
	intern_deinit(&set);
}

struct counted_file {
	uint64_t size;
	uint8_t salt;
	unsigned *reads;
};

static bool read_counted(const void *source, uint64_t offset, void *out, size_t size)
{
	const struct counted_file *file = source;

	++*file->reads;
	for (size_t i = 0; i < size; i++)
		((uint8_t *)out)[i] = (uint8_t)((offset + i) % 251 + file->salt);
	return offset + size <= file->size;
}

TEST(a_block_cache_agrees_with_its_files_and_spares_them)
{
	unsigned reads = 0;
	/* The second is larger than the cache. */
	const struct counted_file files[] = { { 3000, 1, &reads }, { 9 * MIB, 2, &reads } };
	struct block_cache cache = { 0 };
	const struct block_source sources[] = { block_source_of(&cache, read_counted, &files[0]),
						block_source_of(&cache, read_counted, &files[1]) };
	uint8_t got[1500], wanted[sizeof(got)];
	uint64_t seed = 1;

	for (int step = 0; step < 20000; step++) {
		uint64_t offset = random_below(&seed, files[step % 2].size);
		size_t size = 1 + random_below(&seed, sizeof(got));
		bool exists = read_counted(&files[step % 2], offset, wanted, size);

		assert_int_equal(block_source_read(&sources[step % 2], offset, got, size), exists);
		if (exists)
			assert_memory_equal(got, wanted, size);
	}
	reads = 0;
	for (uint64_t offset = 0; offset < 1000; offset++)
		assert_true(block_source_read(&sources[0], offset, got, 8));
	assert_in_range(reads, 0, 2);
	block_cache_deinit(&cache);
}

TEST(a_cursor_stays_failed)
{
	struct cursor cursor = cursor_over("\x7f\xe5\x8e\x26\xff", 5);

	assert_int_equal(cursor_sleb(&cursor), -1);
	assert_int_equal(cursor_uleb(&cursor), 624485);
	assert_false(cursor.failed);
	assert_int_equal(cursor_u16(&cursor), 0);
	assert_int_equal(cursor_u8(&cursor), 0);
	assert_true(cursor.failed);
}

TEST(cleaning_leaves_valid_printable_utf8)
{
	static const char *const cases[][2] = {
		{ "na\xc3\xafve \xf0\x9f\x94\xa5", "naïve 🔥" },
		{ "a\nb\x1b[2J\x7f\xc2\x9b\xe2\x80\xa8", "a b [2J   " },
		{ "\xff\xc3", "��" },
		{ "\xc0\x80", "��" },	   /* overlong */
		{ "\xed\xa0\x80", "���" }, /* a surrogate */
		{ "\xef\xbf\xbf", "�" },   /* not allowed in XML */
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *clean = text_clean(cases[i][0]);

		assert_string_equal(clean, cases[i][1]);
	}
}

RUN(T(idmap_agrees_with_an_array), T(interned_strings_keep_their_numbers_and_places),
    T(a_block_cache_agrees_with_its_files_and_spares_them), T(a_cursor_stays_failed),
    T(cleaning_leaves_valid_printable_utf8))
