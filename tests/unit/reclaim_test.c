/* Giving back the space of superseded records, and what readers find afterwards. */
#include <fcntl.h>
#include <stdio.h>

#include "builder.h"
#include "jit/details.h"
#include "target/own_logs.h"

#define SLOTS 20
#define ROUNDS 30
#define BASE 0x100000
#define SLOT_SIZE 0x1000

struct follower {
	struct clock clock;
	struct jit_writer writer;
	struct jit_index index;
	struct own_logs own;
	struct proc proc;
};

static int reopen(int fd)
{
	char link[32];

	sprintf(link, "/proc/self/fd/%d", fd);
	return open(link, O_RDONLY);
}

static void follower_init(struct follower *follower, int fd, bool is_map)
{
	struct error error;

	*follower = (struct follower){ .writer = { .clock = &follower->clock, .pid = 7 } };
	assert_true(proc_open(&follower->proc, getpid(), &error));
	jit_index_init(&follower->index);
	if (is_map)
		jit_index_set_map(&follower->index, reopen(fd), "log", &follower->writer);
	else
		jit_index_add_dump(&follower->index, reopen(fd), "log", &follower->writer);
}

static void follower_deinit(struct follower *follower)
{
	jit_index_deinit(&follower->index);
	own_logs_deinit(&follower->own);
	proc_close(&follower->proc);
}

static void catch_up(struct follower *follower)
{
	struct jit_map *map = follower->index.map;
	struct jit_dump *dump = map ? NULL : follower->index.dumps.items[0];
	struct error error;

	do
		map ? jit_map_poll(map) : assert_true(jit_dump_poll(dump, &error));
	while (map ? map->has_backlog : dump->has_backlog);
	jit_index_advance(&follower->index, clock_now(&follower->clock));
	own_logs_tend(&follower->own, &follower->index, &follower->proc);
}

/* What has been written to a log: the generation that is in each slot. */
struct log {
	int fd;
	bool is_map;
	uint64_t seed;
	unsigned generations[SLOTS];
	unsigned count;
};

/* Low slots are rewritten far more often than high ones, so that survivors are scattered. */
static void write_function(struct log *log, struct builder *out)
{
	size_t slot = log->count < SLOTS ? log->count : 0;

	while (log->count >= SLOTS && slot + 1 < SLOTS && random_below(&log->seed, 2))
		slot++;

	uint64_t address = BASE + slot * SLOT_SIZE, time = ++log->count;
	char name[32];

	log->generations[slot] = log->count;
	sprintf(name, "f%u", log->count);
	if (log->is_map) {
		out->size += (size_t)sprintf((char *)out->data, "%lx 800 %s%*s\n", address, name,
					     2000, "");
	} else {
		add_record(out, JITDUMP_DEBUG_INFO, time, 16 + 2, (uint64_t[]){ address, 1 }, 2);
		add_number(out, address, 8);
		add_number(out, log->count, 8);
		add_string(out, "a");
		add_record(out, JITDUMP_UNWINDING_INFO, time, 24, (uint64_t[]){ 24, 20, 0 }, 3);
		add_fill(out, 0x55, 24);
		add_load(out, time, address, 0x800, time, name);
	}
	flush_to(log->fd, out);
}

static void write_and_follow(struct log *log, struct follower *follower)
{
	struct builder out = { 0 };

	if (!log->is_map && !log->count)
		add_header(&out, 0);
	for (size_t round = 0; round < ROUNDS; round++) {
		for (size_t i = 0; i < 300; i++)
			write_function(log, &out);
		catch_up(follower);
	}
}

static void check_details(const struct jit_code *code, unsigned generation)
{
	struct jit_lines lines = jit_read_lines(code, false);
	struct jit_unwind_info info;
	uint8_t last;

	assert_int_equal(jit_lines_find(&lines, 0)->number, generation);
	assert_true(jit_read_unwind_info(code, &info) && *info.data.at == 0x55);
	assert_true(jit_read_code(code, code->size - 1, &last, 1) && last == 0x90);
	jit_lines_deinit(&lines);
	free(info.memory);
}

static void check_live_code(const struct log *log, const struct follower *follower)
{
	const struct jit_index *index = &follower->index;
	char name[32];

	for (size_t slot = 0; slot < SLOTS; slot++) {
		struct jit_match match =
			jit_index_find(index, BASE + slot * SLOT_SIZE, clock_now(&follower->clock));

		sprintf(name, "f%u", log->generations[slot]);
		assert_string_equal(match.code->name, name);
		assert_false(match.may_be_wrong);
		if (!log->is_map)
			check_details(match.code, log->generations[slot]);
	}
	assert_int_equal(log->is_map ? index->map->bad_lines + index->map->base
				     : index->dumps.items[0]->gap_count,
			 0);
}

static uint64_t space_of(int fd)
{
	struct stat status;

	assert_int_equal(fstat(fd, &status), 0);
	return (uint64_t)status.st_blocks * 512;
}

TEST(a_log_of_ours_stays_small_and_a_later_reader_finds_all_live_code)
{
	for (int is_map = 0; is_map < 2; is_map++) {
		struct log log = { .fd = scratch_file(), .is_map = is_map };
		struct follower first, later;

		follower_init(&first, log.fd, is_map);
		own_logs_add(&first.own, alloc_string("lo*"));
		write_and_follow(&log, &first);
		assert_in_range(space_of(log.fd), 1, 6 * MIB);
		check_live_code(&log, &first);
		follower_init(&later, log.fd, is_map);
		catch_up(&later);
		check_live_code(&log, &later);
		follower_deinit(&first);
		follower_deinit(&later);
		close(log.fd);
	}
}

TEST(a_log_is_left_whole_while_it_is_the_users_or_is_shared)
{
	struct log log = { .fd = scratch_file() };
	struct follower first, second;

	follower_init(&first, log.fd, false);
	own_logs_add(&first.own, alloc_string("other"));
	write_and_follow(&log, &first);
	assert_true(space_of(log.fd) >= (uint64_t)lseek(log.fd, 0, SEEK_END));

	follower_init(&second, log.fd, false);
	first.index.dumps.items[0]->is_ours = true;
	write_and_follow(&log, &first);
	assert_true(space_of(log.fd) >= (uint64_t)lseek(log.fd, 0, SEEK_END));
	assert_true(first.own.warned);

	follower_deinit(&second);
	write_and_follow(&log, &first);
	assert_in_range(space_of(log.fd), 1, 6 * MIB);
	follower_deinit(&first);
	close(log.fd);
}

RUN(T(a_log_of_ours_stays_small_and_a_later_reader_finds_all_live_code),
    T(a_log_is_left_whole_while_it_is_the_users_or_is_shared))
