#include "jit/reclaim.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"

#define LEAST_GROWTH (4 * MIB)
#define GROWTH_PER_RANGE 256
#define PAGE (4 * KIB)
/* Anything shorter may hold no whole page. */
#define SHORTEST_HOLE (2 * PAGE)

/* One pass over one file. */
struct pass {
	struct tail *tail;
	const struct jit_dump *dump; /* NULL for a map */
	uint64_t base;
	int fd;
	ARRAY(uint64_t) used; /* file offsets: the starts of records, or the ends of lines */
};

bool reclaim_is_due(const struct tail *tail, const struct timeline *timeline)
{
	return tail->end > tail->reclaimed + MAX(LEAST_GROWTH, timeline->count * GROWTH_PER_RANGE);
}

void reclaim_put_off(struct tail *tail)
{
	tail->reclaimed = tail->end;
}

static void keep(struct pass *pass, uint64_t stream_offset)
{
	if (stream_offset >= pass->base && stream_offset != UINT64_MAX)
		*array_add(&pass->used) = stream_offset - pass->base;
}

static void keep_code(struct pass *pass, const struct jit_code *code)
{
	if (!code || code->dump != pass->dump)
		return;

	const uint32_t backs[] = { code->unwind_back, code->anchor_back, code->lines_back };

	keep(pass, code->offset);
	for (size_t i = 0; i < ARRAY_SIZE(backs); i++)
		if (backs[i])
			keep(pass, code->offset - backs[i]);
}

/* A tail compares the first bytes of its file, to see if that is rewritten. */
static bool may_free(uint64_t start, uint64_t end)
{
	return start >= TAIL_EXCERPT_SIZE && start + SHORTEST_HOLE <= end;
}

static bool punch(const struct pass *pass, uint64_t start, uint64_t end)
{
	return !fallocate(pass->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)start,
			  (off_t)(end - start));
}

/* Frees what lies between the records at `before` and `end`. */
static bool free_records(const struct pass *pass, uint64_t before, uint64_t end)
{
	struct jitdump_prefix prefix;

	if (!file_read(pass->tail->fd, before, &prefix, sizeof(prefix)) ||
	    !may_free(before + prefix.total_size, end))
		return true;

	uint64_t start = before + prefix.total_size;
	const struct jitdump_prefix hole = {
		.id = JITDUMP_HOLE,
		.total_size = sizeof(hole),
		.timestamp = end - start,
	};

	return pwrite(pass->fd, &hole, sizeof(hole), (off_t)start) == sizeof(hole) &&
	       punch(pass, start + sizeof(hole), end);
}

/* Makes one line of zeros of what lies between the lines that end at `before` and `after`. */
static bool free_lines(const struct pass *pass, uint64_t before, uint64_t after)
{
	char text[PAGE];
	uint64_t from = after - sizeof(text);
	const char *newline = file_read(pass->tail->fd, from, text, sizeof(text))
				      ? memrchr(text, '\n', sizeof(text))
				      : NULL;
	uint64_t end = newline ? from + (uint64_t)(newline - text) : 0;

	return !may_free(before + 1, end) || punch(pass, before + 1, end);
}

static int compare_offsets(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Whether the last pass had these two as neighbours. `*cursor` moves on through its offsets. */
static bool was_freed(const struct tail *tail, size_t *cursor, uint64_t before, uint64_t after)
{
	const uint64_t *kept = tail->kept.items;

	while (*cursor < tail->kept.count && kept[*cursor] <= before)
		++*cursor;
	return *cursor && *cursor < tail->kept.count && kept[*cursor - 1] == before &&
	       kept[*cursor] == after;
}

static bool run(struct pass *pass, const struct timeline *timeline)
{
	struct tail *tail = pass->tail;
	uint64_t limit = MAX(MIN(tail->end, (uint64_t)tail->status.st_size), TAIL_EXCERPT_SIZE) -
			 TAIL_EXCERPT_SIZE;
	bool succeeded = true;
	size_t cursor = 0;

	for (EACH_RANGE(walk, timeline, 0, UINT64_MAX, UINT64_MAX))
		keep_code(pass, jit_code_of(walk.range));
	array_sort(&pass->used, compare_offsets);
	/* A tail also compares the last bytes that it has read. */
	while (pass->used.count && pass->used.items[pass->used.count - 1] > limit)
		pass->used.count--;
	for (size_t i = 1; succeeded && i < pass->used.count; i++) {
		uint64_t before = pass->used.items[i - 1], after = pass->used.items[i];

		if (after - before >= SHORTEST_HOLE && !was_freed(tail, &cursor, before, after))
			succeeded = (pass->dump ? free_records : free_lines)(pass, before, after);
	}
	array_free(&tail->kept);
	tail->kept.items = pass->used.items;
	tail->kept.capacity = pass->used.capacity;
	tail->kept.count = succeeded ? pass->used.count : 0;
	reclaim_put_off(tail);
	return succeeded;
}

bool reclaim_dump(struct jit_dump *dump, int fd)
{
	struct pass pass = {
		.tail = &dump->reader.tail, .dump = dump, .base = dump->base, .fd = fd
	};

	/* Then its timeline does not show every record that is in use. */
	if (dump->has_moves || dump->has_foreign_code || dump->warned_full ||
	    dump->reader.swapped) {
		errno = ENOTSUP;
		return false;
	}
	/* A hole follows a record, so the first one stays. */
	if (!dump->gap_count)
		keep(&pass, MAX(dump->reader.header.total_size, sizeof(dump->reader.header)));
	if (dump->unwind_offset)
		keep(&pass, dump->unwind_offset);
	if (dump->anchor_offset)
		keep(&pass, dump->anchor_offset);
	return run(&pass, dump->timeline);
}

bool reclaim_map(struct jit_map *map, int fd)
{
	struct pass pass = { .tail = &map->tail, .fd = fd };
	char text[PAGE];
	const char *newline = memchr(
		text, '\n', file_read_some(map->tail.fd, TAIL_EXCERPT_SIZE, text, sizeof(text)));

	/* A line that repeats one from before a rewrite is in use, but not in the timeline. */
	if (map->base || map->warned_full) {
		errno = ENOTSUP;
		return false;
	}
	/* A hole follows a line, so the first ones stay. */
	if (newline)
		keep(&pass, TAIL_EXCERPT_SIZE + (uint64_t)(newline - text));
	return run(&pass, map->timeline);
}
