/* Dumps and maps of a live writer, and which of them is believed when. */
#include <stdio.h>

#include "base/message.h"
#include "builder.h"
#include "jit/index.h"

struct live {
	struct clock clock;
	struct jit_writer writer;
	struct jit_index index;
	struct jit_dump *dump;
	struct builder out;
	uint64_t start; /* a moment just past; records are dated from it */
};

static int set_up(void **state)
{
	struct live *live = *state = alloc_one(struct live);

	live->start = clock_now(&live->clock) - SECOND;
	live->writer =
		(struct jit_writer){ .clock = &live->clock, .pid = 7, .started = live->start };
	jit_index_init(&live->index);
	live->dump = jit_index_add_dump(&live->index, scratch_file(), "dump", &live->writer);
	jit_index_set_map(&live->index, scratch_file(), "map", &live->writer);
	add_header(&live->out, 0);
	return 0;
}

static int tear_down(void **state)
{
	jit_index_deinit(&((struct live *)*state)->index);
	free(*state);
	return 0;
}

static const char *name_at(struct live *live, uint64_t address, uint64_t time)
{
	struct error error;

	flush_to(live->dump->reader.tail.fd, &live->out);
	assert_true(jit_dump_poll(live->dump, &error));

	struct jit_match match = jit_index_find(&live->index, address, time);

	return match.code && !match.may_be_wrong ? match.code->name : "";
}

static uint64_t add_line(struct live *live, const char *line)
{
	append(live->index.map->tail.fd, line, strlen(line));
	jit_map_poll(live->index.map);
	return clock_now(&live->clock);
}

TEST(a_move_ends_one_range_and_starts_another)
{
	struct live *live = *state;
	uint64_t t = live->start;

	add_load(&live->out, t + 1, 0x1000, 16, 1, "buried");
	add_load(&live->out, t + 2, 0x1000, 16, 2, "mover");
	add_load(&live->out, t + 3, 0x2000, 16, 3, "victim");
	add_move(&live->out, t + 4, 0x1000, 0x2000, 16, 2);
	add_move(&live->out, t + 6, 0x9000, 0x2000, 16, 99);
	assert_string_equal(name_at(live, 0x1000, t + 3), "mover");
	assert_string_equal(name_at(live, 0x2000, t + 3), "victim");
	assert_string_equal(name_at(live, 0x1000, t + 4), "");
	assert_string_equal(name_at(live, 0x200f, t + 4), "mover");
	assert_string_equal(name_at(live, 0x2000, t + 6), "");
}

TEST(code_that_is_logged_late_does_not_get_the_name_of_what_it_replaced)
{
	struct live *live = *state;
	uint64_t t = live->start, logged = t + 200 * MILLISECOND;

	add_load(&live->out, t + 1, 0x1000, 16, 1, "freed");
	add_load(&live->out, t + 1, 0x3000, 16, 2, "replayed");
	add_load(&live->out, logged, 0x1000, 16, JITDUMP_INDEX_IS_LATE | 3, "successor");
	add_load(&live->out, logged, 0x2000, 16, JITDUMP_INDEX_IS_LATE | 4, "first");
	add_load(&live->out, logged, 0x3000, 16, JITDUMP_INDEX_IS_LATE | 5, "replayed");
	assert_string_equal(name_at(live, 0x1000, logged - 100 * MILLISECOND), "freed");
	assert_string_equal(name_at(live, 0x1000, logged - MILLISECOND), "");
	assert_string_equal(name_at(live, 0x1000, logged), "successor");
	assert_string_equal(name_at(live, 0x2000, logged - MILLISECOND), "first");
	assert_string_equal(name_at(live, 0x3000, logged - MILLISECOND), "replayed");
}

TEST(a_time_namespace_is_allowed_for)
{
	struct live *live = *state;
	uint64_t offset = 86400 * SECOND;

	live->writer.clock_offset = (int64_t)offset;
	add_load(&live->out, live->start + offset + 1, 0x1000, 16, 1, "one");
	add_load(&live->out, live->start + offset + 5, 0x1000, 16, 2, "two");
	assert_string_equal(name_at(live, 0x1000, live->start + 4), "one");
	assert_string_equal(name_at(live, 0x1000, live->start + 5), "two");
}

TEST(an_unknown_clock_still_gives_names)
{
	struct live *live = *state;

	add_load(&live->out, 1ULL << 62, 0x1000, 16, 1, "one");
	add_load(&live->out, 1ULL << 62, 0x1000, 16, 2, "two");
	assert_string_equal(name_at(live, 0x1000, live->start), "two");
}

TEST(a_dump_that_is_cut_unnames_only_reused_addresses)
{
	struct live *live = *state;
	uint64_t t = live->start;

	add_load(&live->out, t + 1, 0x1000, 16, 1, "stable");
	add_load(&live->out, t + 2, 0x2000, 16, 2, "old");
	add_load(&live->out, t + 3, 0x2000, 16, 3, "new");
	add_fill(&live->out, 0, 5);
	assert_string_equal(name_at(live, 0x1000, t + 9), "stable");
	assert_string_equal(name_at(live, 0x2000, t + 2), "old");
	assert_string_equal(name_at(live, 0x2000, t + 9), "");
	add_line(live, "2000 10 newest\n");
	assert_string_equal(name_at(live, 0x2000, t + 9), "newest");
}

/* Logs a function at 0x2000, in a record that ends at that offset in the file. */
static void add_load_up_to(struct live *live, uint64_t time, size_t end)
{
	size_t code = live->dump->reader.tail.end + live->out.size + sizeof(struct jitdump_prefix) +
		      sizeof(struct jitdump_load) + sizeof("f");

	add_load(&live->out, time, 0x2000, end - code, time, "f");
}

TEST(a_block_that_ends_with_a_record_unnames_them_if_the_writer_buffers)
{
	struct live *live = *state;
	uint64_t t = live->start;

	add_load_up_to(live, t + 1, 2 * KIB);
	add_load_up_to(live, t + 2, 4 * KIB);
	assert_string_equal(name_at(live, 0x2000, t + 9), "f");

	add_load_up_to(live, t + 3, 9 * KIB);
	live->out.size -= KIB;
	assert_string_equal(name_at(live, 0x2000, t + 9), "");
	add_fill(&live->out, 0x90, KIB);
	add_load_up_to(live, t + 4, 12 * KIB);
	assert_string_equal(name_at(live, 0x2000, t + 4), "f");
	assert_string_equal(name_at(live, 0x2000, t + 9), "");

	add_load_up_to(live, t + 5, 13 * KIB);
	assert_string_equal(name_at(live, 0x2000, t + 9), "f");
}

TEST(a_dump_that_does_not_answer_unnames_the_same_addresses)
{
	struct live *live = *state;
	uint64_t t = live->start;
	struct error error;
	int ends[2];

	add_load(&live->out, t + 1, 0x1000, 16, 1, "stable");
	add_load(&live->out, t + 2, 0x2000, 16, 2, "old");
	add_load(&live->out, t + 3, 0x2000, 16, 3, "new");
	assert_string_equal(name_at(live, 0x2000, t + 4), "new");

	/* A served file whose server has gone. */
	assert_true(message_pair(ends));
	dup2(ends[0], live->dump->reader.tail.fd);
	close(ends[0]);
	close(ends[1]);
	assert_true(jit_dump_poll(live->dump, &error));
	assert_false(jit_index_find(&live->index, 0x1000, t + 4).may_be_wrong);
	assert_true(jit_index_find(&live->index, 0x2000, t + 4).may_be_wrong);
}

TEST(the_map_fills_in_and_yields_to_a_sound_dump)
{
	struct live *live = *state;

	add_load(&live->out, live->start, 0x1000, 16, 1, "dumped");
	add_line(live, "1000 20 mapped\n");
	assert_string_equal(name_at(live, 0x100f, live->start + 1), "dumped");
	assert_string_equal(name_at(live, 0x1010, live->start + 1), "mapped");

	uint64_t later = add_line(live, "1000 10 after the dump stopped\n");

	assert_string_equal(name_at(live, 0x1000, later), "after the dump stopped");
}

TEST(a_reused_address_in_a_map_has_no_name_between_two_looks)
{
	struct live *live = *state;

	add_line(live, "1000 10 old\n");

	uint64_t between = add_line(live, "");
	uint64_t after = add_line(live, "1000 10 new\n5000 10 fresh\n6000 10 half a li");

	assert_string_equal(name_at(live, 0x1000, live->start), "old");
	assert_string_equal(name_at(live, 0x1000, between), "");
	assert_string_equal(name_at(live, 0x1000, after), "new");
	assert_string_equal(name_at(live, 0x5000, between), "fresh");
	assert_string_equal(name_at(live, 0x6000, add_line(live, "ne\n")), "half a line");
}

TEST(a_line_that_is_read_late_does_not_outlive_its_code)
{
	struct live *live = *state;
	struct timeline *timeline = &live->index.mapped;
	uint64_t t = live->start;

	/* The look at t + 10 was held up until t + 30, and the third line came in between. */
	jit_code_add_between(timeline, jit_code_create(0x5000, 16, "first"), t, t + 1);
	jit_code_add_between(timeline, jit_code_create(0x5000, 16, "second"), t + 5, t + 30);
	jit_code_add_between(timeline, jit_code_create(0x5000, 16, "third"), t + 10, t + 40);
	assert_string_equal(name_at(live, 0x5000, t + 4), "first");
	assert_string_equal(name_at(live, 0x5000, t + 35), "");
	assert_string_equal(name_at(live, 0x5000, t + 40), "third");
}

static void assert_same_match(struct jit_match a, struct jit_match b)
{
	assert_int_equal(!a.code, !b.code);
	assert_true(a.since == b.since && a.reused == b.reused);
	if (a.code && b.code)
		assert_true(jit_code_equal(a.code, b.code) && a.code->offset == b.code->offset &&
			    a.code->index == b.code->index &&
			    a.code->has_bytes == b.code->has_bytes);
}

TEST(packing_changes_no_answer)
{
	const uint64_t space = 4 * MIB;
	uint64_t seed = 1, addresses[3000], sizes[ARRAY_SIZE(addresses)];
	struct jit_index indexes[2];
	struct builder out = { 0 };
	struct error error;
	char name[16];
	int fd = scratch_file();

	add_header(&out, 0);
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++) {
		size_t old = random_below(&seed, i + 1);

		addresses[i] = 1 + random_below(&seed, space);
		sizes[i] = 1 + random_below(&seed, random_below(&seed, 20) ? 300 : 5000);
		snprintf(name, sizeof(name), "f%zu", i);
		add_load(&out, 1 + i / 3, addresses[i], sizes[i], i, name);
		if (i % 50 == 0)
			add_move(&out, 1 + i / 3, addresses[old], 1 + random_below(&seed, space),
				 sizes[old], old);
		flush_to(fd, &out);
	}
	for (size_t i = 0; i < 2; i++) {
		jit_index_init(&indexes[i]);
		indexes[i].packed.least_ranges = i ? SIZE_MAX : 0;
		assert_true(jit_dump_poll(jit_index_add_dump(&indexes[i], dup(fd), "dump", NULL),
					  &error));
	}
	assert_true(indexes[0].packed.count > 1000);
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i += 2) {
		uint64_t address = addresses[i] + random_below(&seed, sizes[i] + 9);
		uint64_t time = random_below(&seed, 1100);

		assert_same_match(jit_index_find(&indexes[0], address, time),
				  jit_index_find(&indexes[1], address, time));
	}
	assert_true(indexes[0].packed.count > 0);
	jit_index_mark_dumps(&indexes[0]);
	assert_int_equal(indexes[0].dumped.count, indexes[1].dumped.count);
	jit_index_deinit(&indexes[0]);
	jit_index_deinit(&indexes[1]);
	close(fd);
}

TEST(a_refusal_that_frees_a_name_is_still_reported)
{
	struct timeline *timeline = &((struct live *)*state)->index.mapped;
	bool warned = false;

	jit_code_add(timeline, jit_code_create(0x5000, 16, "a name that takes some room"), 1);
	timeline_advance(timeline, 10);

	size_t limit = timeline->weight;

	assert_true(jit_code_refuse(timeline, limit, 0x5000, 16, 2));
	assert_true(timeline->weight < limit);
	jit_code_log_refusal(timeline, limit, "map", &warned);
	assert_true(warned);
}

#undef T
#define T(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

RUN(T(a_move_ends_one_range_and_starts_another), T(a_time_namespace_is_allowed_for),
    T(an_unknown_clock_still_gives_names),
    T(code_that_is_logged_late_does_not_get_the_name_of_what_it_replaced),
    T(a_dump_that_is_cut_unnames_only_reused_addresses),
    T(a_block_that_ends_with_a_record_unnames_them_if_the_writer_buffers),
    T(a_dump_that_does_not_answer_unnames_the_same_addresses),
    T(the_map_fills_in_and_yields_to_a_sound_dump),
    T(a_reused_address_in_a_map_has_no_name_between_two_looks),
    T(a_line_that_is_read_late_does_not_outlive_its_code), T(packing_changes_no_answer),
    T(a_refusal_that_frees_a_name_is_still_reported))
