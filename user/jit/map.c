#include "jit/map.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "jit/record.h"

#define POLL_CHUNKS 32
#define LONGEST_LINE (JIT_NAME_MAX + 64)
#define BLANKS " \t\r"
/* A last line with no newline is believed once the file has been still for this long. */
#define STILL (250 * MILLISECOND)

struct jit_map *jit_map_create(int fd, const char *path, struct timeline *timeline,
			       struct jit_writer *writer)
{
	struct jit_map *map = alloc_one(struct jit_map);

	tail_init(&map->tail, fd);
	map->path = alloc_string(path);
	map->timeline = timeline;
	map->writer = writer;
	return map;
}

void jit_map_destroy(struct jit_map *map)
{
	if (!map)
		return;
	tail_deinit(&map->tail);
	free(map->path);
	free(map);
}

static bool read_field(const char **text, uint64_t *value)
{
	if (!text_read_hex(text, value) || !strspn(*text, BLANKS))
		return false;
	*text += strspn(*text, BLANKS);
	return true;
}

static void count_bad_line(struct jit_map *map)
{
	if (!map->bad_lines++)
		map->first_bad_line = map->line_number + 1;
}

static void add_code(struct jit_map *map, struct jit_code *code, uint64_t line_end)
{
	const struct jit_code *old =
		jit_code_of(timeline_find_past(map->timeline, code->address, UINT64_MAX));
	const struct jit_code *old_at_end = jit_code_of(
		timeline_find_past(map->timeline, code->address + code->size - 1, UINT64_MAX));
	uint64_t seen = map->polled ? map->grew : 0;
	size_t max_bytes = jit_writer_max_bytes(map->writer);

	code->offset = map->base + line_end;
	map->good_lines++;
	if (old && old == old_at_end && jit_code_equal(old, code)) {
		/* The JVM writes its whole map again each time. */
		free(code);
	} else if (jit_code_refuse(map->timeline, max_bytes, code->address, code->size, seen)) {
		jit_code_log_refusal(map->timeline, max_bytes, map->path, &map->warned_full);
		free(code);
	} else {
		if (jit_code_add_between(map->timeline, code, map->polled, seen))
			map->replaced = seen;
		if (map->writer && map->writer->on_code)
			map->writer->on_code(map->writer, code, seen);
	}
}

static void apply_line(struct jit_map *map, const uint8_t *bytes, size_t length)
{
	uint64_t line_end = tail_offset(&map->tail) + length;

	while (length && strchr(BLANKS, bytes[length - 1]))
		length--;

	AUTO_FREE char *line = alloc_printf("%.*s", (int)length, bytes);
	const char *text = text_skip_bom(line);
	uint64_t address, size;

	text += strspn(text, BLANKS);
	if (!*text)
		return;
	if (!read_field(&text, &address) || !read_field(&text, &size) || size > UINT32_MAX ||
	    address + size < address || strlen(text) > JIT_NAME_MAX)
		count_bad_line(map);
	else if (size)
		add_code(map, jit_code_create(address, (uint32_t)size, text), line_end);
}

/* A lone CR ends lines only in a saved file that has no LF. Elsewhere it is part of a name. */
static const uint8_t *find_line_end(const struct jit_map *map, struct cursor window)
{
	const uint8_t *newline = memchr(window.at, '\n', cursor_left(&window));

	if (newline || map->writer || !cursor_left(&window))
		return newline;
	/* A last CR may be the first half of a CRLF. */
	return memchr(window.at, '\r', cursor_left(&window) - 1);
}

static void apply_whole_lines(struct jit_map *map)
{
	for (;;) {
		struct cursor window = tail_window(&map->tail);
		const uint8_t *newline = find_line_end(map, window);
		size_t length = newline ? (size_t)(newline - window.at) : cursor_left(&window);

		if (length > LONGEST_LINE && !map->skipping) {
			map->skipping = true;
			/* Zeros are where we have given space back. */
			if (*window.at)
				count_bad_line(map);
		}
		if (!newline)
			break;
		if (!map->skipping)
			apply_line(map, window.at, length);
		map->skipping = false;
		map->line_number++;
		tail_consume(&map->tail, length + 1);
	}
	if (map->skipping) {
		tail_skip_hole(&map->tail);
		tail_consume(&map->tail, map->tail.end - tail_offset(&map->tail));
	}
}

static bool is_cut_by_buffering(const struct jit_map *map)
{
	return map->tail.end % TAIL_WRITERS_BLOCK == 0 && tail_offset(&map->tail) < map->tail.end;
}

/* The line stays in the window, so that it is applied again should it turn out longer. */
static void apply_ending(struct jit_map *map, uint64_t now)
{
	struct cursor window = tail_window(&map->tail);

	if (map->took_ending ||
	    (map->writer && (is_cut_by_buffering(map) || now < map->grew + STILL)))
		return;
	map->took_ending = true;
	apply_line(map, window.at, cursor_left(&window));
}

static void apply_new_bytes(struct jit_map *map)
{
	map->grew = jit_writer_now(map->writer);
	map->took_ending = false;
	apply_whole_lines(map);
}

/* Returns whether the end of the file was reached, and in `*now` a time just before that. */
static bool read_file(struct jit_map *map, uint64_t *now)
{
	for (unsigned chunks = 0; chunks < POLL_CHUNKS; chunks++) {
		uint64_t end = map->tail.end;

		*now = jit_writer_now(map->writer);
		switch (tail_fill(&map->tail)) {
		case TAIL_RESTARTED:
			map->base += end + 1;
			map->line_number = 0;
			map->skipping = false;
			break;
		case TAIL_GREW:
			apply_new_bytes(map);
			break;
		case TAIL_IDLE:
			map->has_backlog = false;
			return !map->tail.is_unreadable;
		}
	}
	map->has_backlog = true;
	return false;
}

void jit_map_poll(struct jit_map *map)
{
	uint64_t now;

	if (!read_file(map, &now))
		return;
	apply_ending(map, now);
	map->polled = now;
}

void jit_map_poll_unflushed(struct jit_map *map, uint64_t offset, const uint8_t *data, size_t size,
			    uint64_t time)
{
	uint64_t now;

	if (!read_file(map, &now))
		return;
	if (tail_add_unflushed(&map->tail, offset, data, size))
		apply_new_bytes(map);
	map->polled = time;
}

bool jit_map_is_withheld(const struct jit_map *map, uint64_t now)
{
	return !map->has_backlog && is_cut_by_buffering(map) && now >= map->grew + STILL;
}

void jit_map_finish(const struct jit_map *map)
{
	if (map->bad_lines)
		log_line("%s: skipped %" PRIu64 " line%s not of the form ADDRESS SIZE NAME, "
			 "the first at line %" PRIu64,
			 map->path, map->bad_lines, map->bad_lines == 1 ? "" : "s",
			 map->first_bad_line);
}
