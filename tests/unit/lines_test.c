#include "base/cleanup.h"
#include "builder.h"
#include "jit/details.h"
#include "jit/index.h"

struct entry {
	uint64_t address;
	uint32_t line;
	const char *file;
};

static void add_lines(struct builder *out, uint64_t address, const struct entry *entries,
		      size_t count)
{
	size_t size = 0;

	for (size_t i = 0; i < count; i++)
		size += 16 + strlen(entries[i].file) + 1;
	add_record(out, JITDUMP_DEBUG_INFO, 1, size, (uint64_t[]){ address, count }, 2);
	for (size_t i = 0; i < count; i++) {
		add_number(out, entries[i].address, 8);
		add_number(out, entries[i].line, 8);
		add_string(out, entries[i].file);
	}
}

#define ADD_LINES(out, address, ...)                             \
	add_lines(out, address, (struct entry[]){ __VA_ARGS__ }, \
		  ARRAY_SIZE(((struct entry[]){ __VA_ARGS__ })))

static void load(struct jit_index *index, struct builder *out)
{
	int fd = scratch_file();
	struct error error;

	flush_to(fd, out);
	jit_index_init(index);
	assert_true(jit_dump_poll(jit_index_add_dump(index, fd, "dump", NULL), &error));
}

static void assert_line(const struct jit_index *index, uint64_t address, bool is_v8,
			const char *expected)
{
	const struct jit_code *code = jit_index_find(index, address, UINT64_MAX).code;
	CLEANUP(jit_lines_deinit) struct jit_lines lines = jit_read_lines(code, is_v8);
	const struct jit_line *line = jit_lines_find(&lines, address - code->address);
	AUTO_FREE char *found = line ? alloc_printf("%s:%u", line->file, line->number) : NULL;

	assert_string_equal(found ? found : "none", expected);
}

TEST(lines_go_with_the_next_load_at_their_address_and_move_with_it)
{
	CLEANUP(jit_index_deinit) struct jit_index index;
	struct builder out = { 0 };

	add_header(&out, 0);
	ADD_LINES(&out, 0x1000, { 0x1000, 1, "a" }, { 0x1008, 2, "\xff" });
	ADD_LINES(&out, 0x2000, { 0x2004, 3, "b" });
	ADD_LINES(&out, 0x3000, { 0x3000, 4, "c" });
	add_load(&out, 1, 0x2000, 16, 1, "second");
	add_load(&out, 1, 0x1000, 16, 2, "first");
	add_load(&out, 1, 0x3000, 16, 3, "third");
	add_load(&out, 2, 0x3000, 16, 4, "replacement");
	add_move(&out, 3, 0x1000, 0x4000, 16, 2);
	load(&index, &out);
	assert_line(&index, 0x4007, false, "a:1");
	assert_line(&index, 0x4008, false, "a:2");
	assert_line(&index, 0x2003, false, "none");
	assert_line(&index, 0x200f, false, "b:3");
	assert_line(&index, 0x3000, false, "none");
}

TEST(each_writers_offset_is_undone)
{
	CLEANUP(jit_index_deinit) struct jit_index index;
	struct builder out = { 0 };

	add_header(&out, 0);
	ADD_LINES(&out, 0x1000, { 0x1040, 1, "v8" }, { 0x1050, 2, "v8" });
	add_load(&out, 1, 0x1000, 0x100, 1, "could be either");
	ADD_LINES(&out, 0x2000, { 0x2040, 1, "llvm" }, { 0x2050, 2, "llvm" });
	add_load(&out, 1, 0x2000, 0x20, 2, "can only be shifted");
	ADD_LINES(&out, 0x3000, { 0x2fd0, 1, "erl" }, { 0x3008, 2, "erl" }, { 0x3010, 0, "" });
	add_load(&out, 1, 0x3000, 0x20, 3, "starts early");
	load(&index, &out);
	assert_line(&index, 0x1010, true, "v8:2");
	assert_line(&index, 0x1040, false, "v8:1");
	assert_line(&index, 0x200f, false, "llvm:1");
	assert_line(&index, 0x3000, false, "erl:1");
	assert_line(&index, 0x3008, false, "erl:2");
	assert_line(&index, 0x3010, false, "none");
}

TEST(file_names_that_v8_had_freed_are_mended)
{
	CLEANUP(jit_index_deinit) struct jit_index index;
	struct builder out = { 0 };

	add_header(&out, 0);
	ADD_LINES(&out, 0x1000, { 0x1040, 1, "junk##..junkjunk/own.js" }, { 0x1044, 2, "node:fs" },
		  { 0x1048, 3, "junk##..junkjunkx/other.js" }, { 0x104c, 4, "junk##.js" },
		  { 0x1050, 5, "junk##..junkjunk/own.js" },
		  { 0x1054, 6, "junk##..junkjunkript,key='a/secret'" });
	for (uint8_t *hash; (hash = memchr(out.data, '#', out.size));)
		*hash = 0;
	add_load(&out, 1, 0x1000, 0x20, 1, "JS:*get size /srv/application/own.js:1:2");
	load(&index, &out);
	assert_line(&index, 0x1000, true, "/srv/application/own.js:1");
	assert_line(&index, 0x1004, true, "node:fs:2");
	assert_line(&index, 0x1008, true, "…/other.js:3");
	assert_line(&index, 0x100c, true, "none");
	assert_line(&index, 0x1010, true, "/srv/application/own.js:5");
	assert_line(&index, 0x1014, true, "none");
}

RUN(T(file_names_that_v8_had_freed_are_mended),
    T(lines_go_with_the_next_load_at_their_address_and_move_with_it),
    T(each_writers_offset_is_undone))
