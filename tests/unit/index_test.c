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

	return match.code && !match.doubtful ? match.code->name : "";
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

TEST(a_dump_that_is_cut_casts_doubt_only_on_reused_addresses)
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

TEST(a_dump_that_does_not_answer_casts_the_same_doubt)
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
	assert_false(jit_index_find(&live->index, 0x1000, t + 4).doubtful);
	assert_true(jit_index_find(&live->index, 0x2000, t + 4).doubtful);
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

#undef T
#define T(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

RUN(T(a_move_ends_one_range_and_starts_another), T(a_time_namespace_is_allowed_for),
    T(an_unknown_clock_still_gives_names),
    T(a_dump_that_is_cut_casts_doubt_only_on_reused_addresses),
    T(a_dump_that_does_not_answer_casts_the_same_doubt),
    T(the_map_fills_in_and_yields_to_a_sound_dump),
    T(a_reused_address_in_a_map_has_no_name_between_two_looks),
    T(a_line_that_is_read_late_does_not_outlive_its_code))
