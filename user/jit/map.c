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

static void add_code(struct jit_map *map, struct jit_code *code)
{
	const struct jit_code *old =
		jit_code_of(timeline_find_past(map->timeline, code->address, UINT64_MAX));
	const struct jit_code *old_at_end = jit_code_of(
		timeline_find_past(map->timeline, code->address + code->size - 1, UINT64_MAX));
	uint64_t seen = map->polled ? map->grew : 0;
	size_t max_bytes = jit_writer_max_bytes(map->writer);

	code->offset = map->good_lines++;
	if (old && old == old_at_end && jit_code_equal(old, code)) {
		/* The JVM writes its whole map again each time. */
		free(code);
	} else if (jit_code_refuse(map->timeline, max_bytes, code->address, code->size, seen)) {
		log_once(&map->said_full,
			 "%s: its functions take more than the limit of %zu MiB; further ones get "
			 "no names",
			 map->path, max_bytes / MIB);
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
	while (length && strchr(BLANKS, bytes[length - 1]))
		length--;

	AUTO_FREE char *line = alloc_printf("%.*s", (int)length, bytes);
	const char *text = text_after(line, TEXT_BOM);
	uint64_t address, size;

	text = text ? text : line;
	text += strspn(text, BLANKS);
	if (!*text)
		return;
	if (!read_field(&text, &address) || !read_field(&text, &size) || size > UINT32_MAX ||
	    address + size < address || strlen(text) > JIT_NAME_MAX)
		count_bad_line(map);
	else if (size)
		add_code(map, jit_code_create(address, (uint32_t)size, text));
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

/* The line stays in the window, so that it is applied again should it turn out longer. */
static void apply_ending(struct jit_map *map, uint64_t now)
{
	struct cursor window = tail_window(&map->tail);
	bool cut_by_buffering = map->tail.end % (4 * KIB) == 0;

	if (map->took_ending || (map->writer && (cut_by_buffering || now < map->grew + STILL)))
		return;
	map->took_ending = true;
	apply_line(map, window.at, cursor_left(&window));
}

static uint64_t current_time(const struct jit_map *map)
{
	return map->writer ? clock_now(map->writer->clock) : 0;
}

void jit_map_poll(struct jit_map *map)
{
	for (unsigned chunks = 0; chunks < POLL_CHUNKS; chunks++) {
		uint64_t now = current_time(map);

		switch (tail_fill(&map->tail)) {
		case TAIL_RESTARTED:
			map->line_number = 0;
			map->skipping = false;
			break;
		case TAIL_GREW:
			map->grew = current_time(map);
			map->took_ending = false;
			apply_whole_lines(map);
			break;
		case TAIL_IDLE:
			apply_ending(map, now);
			map->polled = now;
			map->has_backlog = false;
			return;
		}
	}
	map->has_backlog = true;
}

void jit_map_finish(const struct jit_map *map)
{
	if (map->bad_lines)
		log_line("%s: skipped %" PRIu64 " line%s not of the form ADDRESS SIZE NAME, "
			 "the first at line %" PRIu64,
			 map->path, map->bad_lines, map->bad_lines == 1 ? "" : "s",
			 map->first_bad_line);
}
