#include "elf/go_table.h"

#include "base/cleanup.h"
#include "base/cursor.h"
#include "base/file.h"
#include "base/intern.h"
#include "base/text.h"
#include "elf/go_layout.h"

#define MAX_FUNCTIONS (4 * MIB)
#define MAX_VALUE_BYTES (256 * KIB) /* of one table of one function */
#define MAX_TEXT_BYTES (32 * MIB)
#define LONGEST_TEXT (16 * KIB)
#define LONGEST_STEP 10
#define CHUNK 256

#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2
/* Which of a function's further tables, and which of its data, describe inlined calls. */
#define INLINE_TABLE 2
#define INLINE_DATA 3
#define ABSENT UINT32_MAX

struct go_table {
	struct go_layout layout;
	const struct block_source *bytes;
	struct elf_symbols index; /* in which `name` is the offset of the function's record */
	struct intern texts;
};

/* The runtime's `_func`. Tables are known by their offsets in the layout's `values`. */
struct function {
	uint32_t name;
	uint32_t frame_sizes;
	uint32_t files;
	uint32_t lines;
	uint32_t table_count;
	uint32_t unit;
	uint8_t flags;
	uint8_t data_count;
	uint64_t lists; /* where the offsets of its further tables, and then of its data, lie */
};

/* Each entry is two offsets: of the code and of the record. A last one ends the last function. */
static bool load_index(struct go_table *table, int fd)
{
	const struct go_layout *layout = &table->layout;
	size_t size = (layout->function_count + 1) * 2 * sizeof(uint32_t);

	if (layout->function_count > MAX_FUNCTIONS || size > layout->functions.size)
		return false;

	AUTO_FREE void *bytes = alloc_bytes(size);
	struct cursor index = cursor_over(bytes, size);

	if (!file_read(fd, layout->functions.offset, bytes, size))
		return false;
	for (uint32_t start = cursor_u32(&index), end; cursor_left(&index) > 4; start = end) {
		uint32_t record = cursor_u32(&index);

		end = cursor_u32(&index);
		if (end < start || record >= layout->functions.size)
			return false;
		if (end > start)
			*array_add(&table->index.sorted) = (struct elf_symbol){
				.address = layout->text + start, .size = end - start, .name = record
			};
	}
	return true;
}

struct go_table *go_table_create(const struct elf_file *file, const struct block_source *bytes)
{
	struct go_table *table = alloc_one(struct go_table);

	table->bytes = bytes;
	if (go_layout_find(&table->layout, file) && load_index(table, file->fd))
		return table;
	go_table_destroy(table);
	return NULL;
}

void go_table_destroy(struct go_table *table)
{
	if (!table)
		return;
	elf_symbols_deinit(&table->index);
	intern_deinit(&table->texts);
	free(table);
}

const struct elf_symbol *go_table_find(const struct go_table *table, uint64_t address)
{
	return table ? elf_symbols_find(&table->index, address) : NULL;
}

/* Reads up to `size` bytes of `part` into `buffer`. The cursor is empty if there are none. */
static struct cursor read_part(const struct go_table *table, struct elf_extent part, uint64_t at,
			       void *buffer, size_t size)
{
	size = at < part.size ? MIN(size, part.size - at) : 0;
	if (size && !block_source_read(table->bytes, part.offset + at, buffer, size))
		size = 0;
	return cursor_over(buffer, size);
}

static uint32_t read_offset(const struct go_table *table, struct elf_extent part, uint64_t at)
{
	uint8_t buffer[sizeof(uint32_t)];
	struct cursor bytes = read_part(table, part, at, buffer, sizeof(buffer));
	uint32_t offset = cursor_u32(&bytes);

	return bytes.failed ? ABSENT : offset;
}

/* Returns NULL, or a text that the caller frees. */
static char *read_text(const struct go_table *table, struct elf_extent part, uint32_t at)
{
	char text[LONGEST_TEXT];

	for (size_t length = 0; length < sizeof(text); length += CHUNK) {
		struct cursor bytes = read_part(table, part, at + length, text + length, CHUNK);
		size_t size = cursor_left(&bytes);

		if (memchr(text + length, '\0', size))
			return strlen(text) ? alloc_string(text) : NULL;
		if (size < CHUNK)
			break;
	}
	return NULL;
}

static bool read_function(const struct go_table *table, const struct elf_symbol *symbol,
			  struct function *function)
{
	const struct go_layout *layout = &table->layout;
	uint8_t buffer[44];
	struct cursor record =
		read_part(table, layout->functions, symbol->name, buffer, sizeof(buffer));
	uint32_t start = cursor_u32(&record);

	function->name = cursor_u32(&record);
	cursor_take(&record, 8); /* about arguments and deferred calls */
	function->frame_sizes = cursor_u32(&record);
	function->files = cursor_u32(&record);
	function->lines = cursor_u32(&record);
	function->table_count = cursor_u32(&record);
	function->unit = cursor_u32(&record);
	cursor_take(&record, layout->is_before_1_20 ? 1 : 5); /* its first line, and its kind */
	function->flags = cursor_u8(&record);
	cursor_take(&record, 1);
	function->data_count = cursor_u8(&record);
	function->lists = symbol->name + (uint64_t)(record.at - buffer);
	return !record.failed && layout->text + start == symbol->address;
}

/*
 * The value that a table has `pc` bytes into its function; negative if none. The table is a list of
 * steps: a change of value, in zigzag form, and for how long the new value holds.
 */
static int32_t find_value(const struct go_table *table, uint32_t start, uint64_t pc)
{
	uint8_t buffer[CHUNK];
	struct cursor steps = cursor_over(buffer, 0);
	uint32_t value = UINT32_MAX;

	for (uint64_t done = 0, end = 0; start && done < MAX_VALUE_BYTES;) {
		if (cursor_left(&steps) < LONGEST_STEP)
			steps = read_part(table, table->layout.values, start + done, buffer, CHUNK);

		const uint8_t *step = steps.at;
		uint32_t change = (uint32_t)cursor_uleb(&steps);

		value += (change >> 1) ^ -(change & 1);
		end += cursor_uleb(&steps) * table->layout.pc_unit;
		if (steps.failed || (!change && done))
			break;
		if (pc < end)
			return (int32_t)value;
		done += (uint64_t)(steps.at - step);
	}
	return -1;
}

/* The linker writes a full stop for each middle dot in the symbol table, so we do too. */
static char *read_name(const struct go_table *table, uint32_t offset)
{
	char *name = read_text(table, table->layout.names, offset), *out = name;

	if (!name)
		return NULL;
	for (const char *at = name; *at; out++) {
		const char *after_dot = text_after(at, "\u00b7");

		*out = (char)(after_dot ? '.' : *at);
		at = after_dot ? after_dot : at + 1;
	}
	*out = '\0';
	return name;
}

char *go_table_name(const struct go_table *table, const struct elf_symbol *symbol)
{
	struct function function;

	return read_function(table, symbol, &function) ? read_name(table, function.name) : NULL;
}

static bool is_called(const struct go_table *table, const struct function *function,
		      const char *wanted)
{
	AUTO_FREE char *name = read_text(table, table->layout.names, function->name);

	return name && !strcmp(name, wanted);
}

/* These two start the scheduler's stack afresh, and leave a goroutine that may run elsewhere. */
static bool is_root(const struct go_table *table, const struct function *function)
{
	return function->flags & FLAG_TOP_FRAME ||
	       (function->flags & FLAG_WRITES_SP &&
		(is_called(table, function, "runtime.mcall") ||
		 is_called(table, function, "runtime.morestack")));
}

bool go_table_rule(const struct go_table *table, const struct elf_symbol *symbol, uint64_t address,
		   struct cfi_rule *rule)
{
	struct function function;

	if (!read_function(table, symbol, &function))
		return false;

	int32_t size = find_value(table, function.frame_sizes, address - symbol->address);

	if (size < 0 || size > INT32_MAX / 2)
		return false;
	cfi_rule_init_go(rule, size);
	if (is_root(table, &function)) {
		cfi_rule_set(rule, REG_PC, CFI_UNDEFINED, 0);
		return true;
	}
	/* It may be on another stack by now. If it has a frame, the frame pointer leads back. */
	if (function.flags & FLAG_WRITES_SP) {
		cfi_rule_init_frame_pointer(rule);
		return size > 0;
	}
	if (is_called(table, &function, "runtime.asyncPreempt"))
		cfi_rule_inject_go(rule);
	return true;
}

/* Takes over `text`, which may be NULL. */
static const char *keep_text(struct go_table *table, char *text)
{
	AUTO_FREE char *owned = text;

	if (!owned || table->texts.arena.bytes > MAX_TEXT_BYTES)
		return NULL;
	return intern_data(&table->texts, intern_add_string(&table->texts, owned));
}

static struct elf_line find_line(struct go_table *table, const struct function *function,
				 uint64_t pc)
{
	int32_t file = find_value(table, function->files, pc);
	int32_t number = find_value(table, function->lines, pc);

	if (file < 0 || number < 0)
		return (struct elf_line){ 0 };

	uint32_t path = read_offset(table, table->layout.units,
				    ((uint64_t)function->unit + (uint32_t)file) * sizeof(path));

	return (struct elf_line){
		.file = keep_text(table, read_text(table, table->layout.files, path)),
		.number = (uint32_t)number,
	};
}

static uint32_t read_listed(const struct go_table *table, const struct function *function,
			    uint64_t number)
{
	return read_offset(table, table->layout.functions,
			   function->lists + number * sizeof(uint32_t));
}

/* Returns the inlined function's name, or NULL. `*pc` gets an address on the line of its call. */
static const char *read_call(struct go_table *table, const struct function *function,
			     uint32_t number, uint64_t *pc)
{
	uint32_t calls = function->data_count > INLINE_DATA
				 ? read_listed(table, function, function->table_count + INLINE_DATA)
				 : ABSENT;
	uint8_t buffer[20];
	size_t size = table->layout.is_before_1_20 ? 20 : 16;
	struct cursor call =
		read_part(table, table->layout.inlines, calls + number * size, buffer, size);

	cursor_take(&call, table->layout.is_before_1_20 ? 12 : 4);

	uint32_t name = cursor_u32(&call);

	*pc = cursor_u32(&call);
	return calls == ABSENT || call.failed ? NULL : keep_text(table, read_name(table, name));
}

size_t go_table_lines(struct go_table *table, const struct elf_symbol *symbol, uint64_t address,
		      struct elf_line out[ELF_INLINES_MAX])
{
	uint64_t pc = address - symbol->address;
	struct function function;
	bool is_read = read_function(table, symbol, &function);
	uint32_t calls = is_read && function.table_count > INLINE_TABLE
				 ? read_listed(table, &function, INLINE_TABLE)
				 : 0;

	for (size_t i = 0; is_read && i < ELF_INLINES_MAX; i++) {
		int32_t call = find_value(table, calls, pc);

		out[i] = find_line(table, &function, pc);
		if (call < 0)
			return i + 1;
		out[i].inlined = read_call(table, &function, (uint32_t)call, &pc);
		is_read = out[i].inlined && pc < symbol->size;
	}
	/* Without all the calls, the line would be given to a function that it is not in. */
	out[0] = (struct elf_line){ 0 };
	return 1;
}
