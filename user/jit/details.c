#include "jit/details.h"

#include <limits.h>

/* Where perf puts the code in the ELF file that it makes for each function. */
#define LINE_SHIFT 0x40
#define LLVM_FOLDER "/llvm-IR-jit-"
/* What malloc keeps at the start of a freed block. */
#define FREED_BYTES 16

static bool reread(const struct jit_dump *dump, uint64_t offset, void *out, size_t size)
{
	return offset >= dump->base && block_source_read(&dump->bytes, offset, out, size);
}

bool jit_read_code(const struct jit_code *code, uint64_t offset, void *out, size_t size)
{
	size_t lead = sizeof(struct jitdump_prefix) + sizeof(struct jitdump_load) +
		      strlen(code->name) + 1;

	return code->has_bytes && code->offset >= code->dump->base && offset + size <= code->size &&
	       reread(code->dump, code->offset + lead + offset, out, size);
}

static bool reread_load(const struct jit_dump *dump, uint64_t offset, struct jitdump_load *load)
{
	return reread(dump, offset + sizeof(struct jitdump_prefix), load, sizeof(*load));
}

uint64_t jit_load_address(const struct jit_code *code)
{
	struct jitdump_load load;

	return code->has_bytes && reread_load(code->dump, code->offset, &load) ? load.code_addr
									       : code->address;
}

/* Reads the code's LOAD, and the record `back` bytes before it. Returns the latter's memory. */
static void *reread_pair(const struct jit_code *code, uint32_t back, enum jitdump_id id,
			 struct jitdump_load *load, struct jit_record *record)
{
	uint64_t offset = code->offset - back;
	struct jitdump_prefix prefix;

	if (!back || !reread(code->dump, offset, &prefix, sizeof(prefix)) || prefix.id != id ||
	    prefix.total_size > JIT_RECORD_MAX || !reread_load(code->dump, code->offset, load) ||
	    (uint32_t)load->code_index != code->index)
		return NULL;

	void *memory = alloc_bytes(prefix.total_size);

	if (reread(code->dump, offset, memory, prefix.total_size) &&
	    jit_record_decode(cursor_over(memory, prefix.total_size), record) == JIT_WHOLE &&
	    record->prefix.id == id)
		return memory;
	free(memory);
	return NULL;
}

bool jit_read_unwind_info(const struct jit_code *code, struct jit_unwind_info *info)
{
	struct jitdump_load load, anchor;
	struct jit_record record;
	void *memory = reread_pair(code, code->unwind_back, JITDUMP_UNWINDING_INFO, &load, &record);

	if (!memory || !reread_load(code->dump, code->offset - code->anchor_back, &anchor)) {
		free(memory);
		return false;
	}
	*info = (struct jit_unwind_info){
		.memory = memory,
		.data = cursor_over(record.rest.at, record.unwinding_info.unwind_data_size),
		.header_size = record.unwinding_info.eh_frame_hdr_size,
		.load_address = load.code_addr,
		.anchor_address = anchor.code_addr,
		.anchor_size = anchor.code_size,
	};
	return true;
}

/* Whether the entries fit the code only if they are shifted. */
static bool looks_shifted(const struct jit_record *record, const struct jitdump_load *load)
{
	struct jit_line_iterator entries = { .bytes = record->rest };
	bool overruns = false;

	for (uint64_t i = 0; i < record->debug_info.nr_entry && jit_line_next(&entries); i++) {
		if (entries.entry.code_addr < load->code_addr + LINE_SHIFT)
			return false;
		overruns |= entries.entry.code_addr > load->code_addr + load->code_size;
	}
	return overruns;
}

/* The length of the entry's file name, going by where the next entry, or the padding, starts. */
static size_t measure_file(struct cursor rest, uint64_t start, uint64_t size, bool is_last)
{
	size_t length = cursor_left(&rest);
	uint64_t next;

	while (is_last && length && !rest.at[length - 1])
		length--;
	for (size_t i = 0; !is_last && i < PATH_MAX && i + 1 + sizeof(next) <= length; i++) {
		memcpy(&next, rest.at + i + 1, sizeof(next));
		if (!rest.at[i] && next - start <= size)
			return i;
	}
	return length;
}

/*
 * The V8 of Node 24 frees a file's name before it writes it, so the first bytes are junk, with
 * NULs. The function's own name has the path of its file. Of another file, only the end can be
 * saved.
 */
static const char *mend_file(char *file, size_t length, const char *function)
{
	static const uint8_t ellipsis[] = { 0xe2, 0x80, 0xa6 };
	size_t junk = MIN(length, FREED_BYTES);

	for (const char *path = function; (path = strchr(path, ' '));) {
		path++;
		if (strnlen(path, length) == length && path[length] == ':' &&
		    !memcmp(path + junk, file + junk, length - junk))
			return memcpy(file, path, length);
	}

	char *slash = memchr(file + junk, '/', length - junk);

	/* Without its start, a URL could not be redacted. So data, a host and a query go now. */
	if (!slash || strpbrk(file + junk, ",?#"))
		return NULL;
	return memcpy(slash - sizeof(ellipsis), ellipsis, sizeof(ellipsis));
}

/* As jit_line_next(), for a writer that may damage file names. A lost name loses its line. */
static bool next_mended(struct jit_line_iterator *entries, const struct jit_code *code,
			uint64_t start, bool is_last)
{
	struct cursor rest = entries->bytes;

	if (!jit_line_next(entries))
		return false;
	cursor_take(&rest, sizeof(entries->entry));

	char *file = (char *)rest.at;
	size_t length = measure_file(rest, start, code->size, is_last);

	if (length <= strlen(file) || length >= MIN(cursor_left(&rest), PATH_MAX))
		return true;
	entries->bytes.at = rest.at + length + 1;
	entries->file = mend_file(file, length, code->name);
	if (!entries->file) {
		entries->file = "";
		entries->entry.line = 0;
	}
	return true;
}

/* Of two lines at one offset, the later holds. */
static void add_line(struct jit_lines *lines, struct jit_line line)
{
	struct jit_line *last =
		lines->sorted.count ? &lines->sorted.items[lines->sorted.count - 1] : NULL;

	*(last && last->offset == line.offset ? last : array_add(&lines->sorted)) = line;
}

static int compare_lines(const void *a, const void *b)
{
	return COMPARE(((const struct jit_line *)a)->offset, ((const struct jit_line *)b)->offset);
}

struct jit_lines jit_read_lines(const struct jit_code *code, bool is_damaged)
{
	struct jitdump_load load;
	struct jit_record record;
	struct jit_lines lines = { .memory = reread_pair(code, code->lines_back, JITDUMP_DEBUG_INFO,
							 &load, &record) };

	if (!lines.memory)
		return lines;

	bool is_shifted = is_damaged || strstr(code->dump->reader.path, LLVM_FOLDER) ||
			  looks_shifted(&record, &load);
	struct jit_line_iterator entries = { .bytes = record.rest };
	uint64_t start = load.code_addr + (is_shifted ? LINE_SHIFT : 0);
	uint64_t count = record.debug_info.nr_entry;

	for (uint64_t i = 0; i < count; i++) {
		if (is_damaged ? !next_mended(&entries, code, start, i + 1 == count)
			       : !jit_line_next(&entries))
			break;

		/* Erlang's first entry lies before its function. */
		uint64_t offset = MAX(entries.entry.code_addr, start) - start;

		if (offset < code->size)
			add_line(&lines, (struct jit_line){ .offset = (uint32_t)offset,
							    .number = entries.entry.line,
							    .file = entries.file });
	}
	array_sort(&lines.sorted, compare_lines);
	return lines;
}

void jit_lines_deinit(struct jit_lines *lines)
{
	array_free(&lines->sorted);
	free(lines->memory);
}

const struct jit_line *jit_lines_find(const struct jit_lines *lines, uint64_t offset)
{
	const struct jit_line *sorted = lines->sorted.items;
	size_t before = COUNT_LEADING(lines->sorted.count, i, sorted[i].offset <= offset);

	return before && sorted[before - 1].number ? &sorted[before - 1] : NULL;
}
