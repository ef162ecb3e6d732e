#include <stdio.h>

#include "builder.h"
#include "jit/reader.h"

#define NOW 5000000000000

/* What a reader has produced: "H" a header, "R" a restart, "!N" damage, else a name or an id. */
struct run {
	int fd;
	struct jit_reader reader;
	struct builder out;
	char seen[4096];
};

static int set_up(void **state)
{
	struct run *run = *state = alloc_one(struct run);

	run->fd = scratch_file();
	jit_reader_init(&run->reader, run->fd, "dump");
	return 0;
}

static int tear_down(void **state)
{
	jit_reader_deinit(&((struct run *)*state)->reader);
	free(*state);
	return 0;
}

static const char *drain(struct run *run)
{
	struct jit_record record;
	struct error error;
	enum jit_read result;

	flush_to(run->fd, &run->out);
	while ((result = jit_reader_next(&run->reader, &record, &error)) != JIT_READ_IDLE) {
		char *end = strchr(run->seen, '\0');

		assert_int_not_equal(result, JIT_READ_FAILED);
		if (result == JIT_READ_HEADER || result == JIT_READ_RESTARTED)
			sprintf(end, "%s ", result == JIT_READ_HEADER ? "H" : "R");
		else if (result == JIT_READ_DAMAGE)
			sprintf(end, "!%lu ", run->reader.damage.size);
		else if (result == JIT_READ_RECORD && record.name)
			sprintf(end, "%.9s ", record.name);
		else if (result == JIT_READ_RECORD)
			sprintf(end, "%u ", record.prefix.id);
	}
	return run->seen;
}

static void add_one_of_each(struct builder *out)
{
	add_header(out, 0);
	add_record(out, JITDUMP_DEBUG_INFO, NOW, 16 + 5, (uint64_t[]){ 0x1000, 1 }, 2);
	add_fill(out, 1, 16);
	add_string(out, "a.js");
	add_record(out, JITDUMP_UNWINDING_INFO, NOW, 20, (uint64_t[]){ 20, 20, 0 }, 3);
	add_fill(out, 0, 20);
	add_load(out, NOW, 0x1000, 33, 1, "first");
	add_move(out, NOW, 0x1000, 0x2000, 33, 1);
	add_record(out, 0xabcdef, 0, 3, NULL, 0);
	add_fill(out, 0xff, 3);
	add_record(out, JITDUMP_CLOSE, NOW, 0, NULL, 0);
	add_load(out, NOW, 0x1000, 1, 2, "last");
}

TEST(a_byte_at_a_time_in_either_order)
{
	struct run *run = *state;

	for (int big_endian = 0; big_endian < 2; big_endian++) {
		struct builder whole = { .big_endian = big_endian };

		add_one_of_each(&whole);
		assert_int_equal(ftruncate(run->fd, 0), 0);
		drain(run);
		run->seen[0] = '\0';
		for (size_t i = 0; i < whole.size; i++) {
			append(run->fd, &whole.data[i], 1);
			drain(run);
		}
		assert_string_equal(run->seen, "H 2 4 first 1 11259375 3 last ");
		assert_false(jit_reader_is_cut(&run->reader));
	}
}

TEST(garbage_of_any_kind_costs_no_record)
{
	struct run *run = *state;
	uint64_t seed = 1;

	add_header(&run->out, 0);
	add_load(&run->out, NOW, 0x1000, 8, 0, "start");
	drain(run);
	for (int round = 0; round < 3000; round++) {
		size_t size = 1 + random_below(&seed, 200);

		run->seen[0] = '\0';
		/* Mostly zeros and small numbers is what looks most like a record. */
		for (size_t i = 0; i < size; i++)
			add_number(&run->out,
				   round % 2 || !random_below(&seed, 5) ? random_below(&seed, 256)
									: 0,
				   1);
		add_load(&run->out, NOW + round, 0x1000, 8, 1, "good");
		add_load(&run->out, NOW + round, 0x1000, 8, 2, "next");
		assert_non_null(strstr(drain(run), "good next "));
	}
}

TEST(garbage_that_claims_a_large_size_hides_nothing)
{
	struct run *run = *state;

	add_header(&run->out, 0);
	add_record(&run->out, 9, NOW, 10 * MIB, NULL, 0);
	add_load(&run->out, NOW, 0x1000, 8, 1, "after");
	assert_string_equal(drain(run), "H !16 after ");
}

TEST(records_over_the_limits_are_refused_without_being_held)
{
	struct run *run = *state;
	char name[JIT_NAME_MAX + 2] = "";

	add_header(&run->out, 0);
	add_record(&run->out, JITDUMP_LOAD, NOW, 3000 * MIB, NULL, 0);
	add_load(&run->out, NOW, 0x1000, 8, 1, "a");
	assert_string_equal(drain(run), "H !16 a ");
	assert_int_equal(run->reader.damage.cause, JIT_TOO_LARGE);

	add_load(&run->out, NOW, 0x1000, 8, 1, memset(name, 'x', JIT_NAME_MAX));
	drain(run);
	add_load(&run->out, NOW, 0x1000, 8, 1, memset(name, 'y', JIT_NAME_MAX + 1));
	add_load(&run->out, NOW, 0x1000, 8, 1, "b");
	assert_string_equal(drain(run), "H !16 a xxxxxxxxx !65602 b ");
	assert_int_equal(run->reader.damage.cause, JIT_NAME_TOO_LONG);
	assert_true(run->reader.tail.buffer.capacity < MIB);
}

TEST(a_hole_is_jumped_over)
{
	struct run *run = *state;

	add_header(&run->out, 0);
	drain(run);
	assert_int_equal(ftruncate(run->fd, 100000 * MIB), 0);
	add_load(&run->out, NOW, 0x1000, 8, 1, "far");
	assert_string_equal(drain(run), "H !104857599960 far ");
}

TEST(truncation_is_seen_even_if_the_file_has_grown_again)
{
	struct run *run = *state;

	add_header(&run->out, 0);
	add_load(&run->out, NOW, 0x1000, 8, 1, "old");
	drain(run);
	assert_int_equal(ftruncate(run->fd, 0), 0);
	add_header(&run->out, 0);
	add_load(&run->out, NOW + 1, 0x1000, 8, 1, "new");
	add_load(&run->out, NOW + 2, 0x1000, 8, 2, "newer");
	assert_string_equal(drain(run), "H old R H new newer ");
}

TEST(a_writer_can_carry_on_after_someone_else_truncates)
{
	struct run *run = *state;

	add_header(&run->out, 0);
	add_load(&run->out, NOW, 0x1000, 8, 1, "old");
	drain(run);
	assert_int_equal(ftruncate(run->fd, 0), 0);
	assert_int_equal(ftruncate(run->fd, 108), 0);
	add_load(&run->out, NOW + 1, 0x1000, 8, 2, "new");
	assert_string_equal(drain(run), "H old R !108 new ");
}

TEST(unflushed_bytes_count_once)
{
	struct run *run = *state;
	struct builder whole = { 0 };
	char name[4];

	add_header(&whole, 0);
	add_load(&whole, NOW, 0x1000, 8, 1, "hot");
	append(run->fd, whole.data, 70);
	assert_string_equal(drain(run), "H ");
	tail_add_unflushed(&run->reader.tail, 70, whole.data + 70, whole.size - 70);
	assert_string_equal(drain(run), "H hot ");
	assert_true(tail_reread(&run->reader.tail, 96, name, sizeof(name)));
	assert_string_equal(name, "hot");

	add_load(&whole, NOW, 0x1000, 8, 1, "later");
	append(run->fd, whole.data + 70, whole.size - 70);
	assert_string_equal(drain(run), "H hot later ");
}

#undef T
#define T(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

RUN(T(a_byte_at_a_time_in_either_order), T(garbage_of_any_kind_costs_no_record),
    T(garbage_that_claims_a_large_size_hides_nothing),
    T(records_over_the_limits_are_refused_without_being_held), T(a_hole_is_jumped_over),
    T(truncation_is_seen_even_if_the_file_has_grown_again),
    T(a_writer_can_carry_on_after_someone_else_truncates), T(unflushed_bytes_count_once))
