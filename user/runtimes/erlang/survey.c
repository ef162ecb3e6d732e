#include "runtimes/erlang/survey.h"

#include "base/cleanup.h"
#include "runtimes/erlang/terms.h"

#define MOST_MODULES (1 << 20)
#define TABLE_WORDS (sizeof(struct erlang_table) / WORD_SIZE)
#define ATOM_TABLE_NAME "atom_tab"
/* In an index table, by words: its seven functions, two numbers, its name, and its segments. */
#define INDEX_FUNCTIONS 7
#define INDEX_NAME 8
#define INDEX_SEGMENTS 15
#define SMALLEST_ROUTINES (8 * KIB)
#define OWN_MODULE_SIZE (4 * KIB)
#define LONGEST_LOOP (2 * KIB)

static bool has_count(const struct erlang_table *table)
{
	return table->ranges >= SAMPLE_PAGE && table->count > 1 && table->count <= MOST_MODULES &&
	       table->capacity > 1 && table->capacity <= MOST_MODULES;
}

static bool is_table(const struct erlang_table *table)
{
	uint64_t found = table->last_found - table->ranges;

	return has_count(table) && table->count <= table->capacity &&
	       found < table->count * sizeof(struct erlang_range) &&
	       !(found % sizeof(struct erlang_range));
}

/* At first, only the first is in use. One that is being filled is no table, but has a count. */
static bool are_tables(const struct erlang_table *tables)
{
	for (int i = 1; i < ERLANG_CODE_INDEXES; i++)
		if (tables[i].ranges && !is_table(&tables[i]))
			return false;
	return is_table(&tables[0]) && !has_count(&tables[-1]);
}

static bool is_atom_table(struct erlang_process *erlang, const uint64_t *words)
{
	uint64_t bias = erlang->vm.bias, end = erlang->build->data.end;
	char name[sizeof(ATOM_TABLE_NAME)];

	for (int i = 0; i <= INDEX_NAME; i++)
		if ((words[i] && words[i] - bias < end) != (i != INDEX_FUNCTIONS))
			return false;
	return vm_read(&erlang->vm.memory, words[INDEX_NAME], name, sizeof(name)) &&
	       !memcmp(name, ATOM_TABLE_NAME, sizeof(name));
}

struct erlang_range *erlang_read_ranges(struct erlang_process *erlang, uint64_t address,
					size_t *count)
{
	struct erlang_table table;

	if (!vm_read(&erlang->vm.memory, address, &table, sizeof(table)) || !is_table(&table))
		return NULL;
	*count = table.count;
	return vm_read_copy(&erlang->vm.memory, table.ranges,
			    table.count * sizeof(struct erlang_range));
}

uint64_t erlang_active_table(struct erlang_process *erlang)
{
	const struct erlang_capture *layout = &erlang->build->capture;
	uint32_t index;

	if (!vm_read(&erlang->vm.memory, erlang->vm.bias + layout->active_index, &index,
		     sizeof(index)) ||
	    index >= ERLANG_CODE_INDEXES)
		return 0;
	return erlang->vm.bias + layout->tables + index * sizeof(struct erlang_table);
}

/*
 * The loop stores a process's function and then where it resumes. Later it loads the code index,
 * the stack's top and where it resumes, and jumps there. Returns where the loop ends, or 0.
 */
static uint64_t read_loop(const struct erlang_process *erlang, const struct erlang_code *code,
			  uint64_t start, struct erlang_capture *layout)
{
	const struct erlang_build *build = erlang->build;
	uint16_t stored[16], stores = 0;
	struct erlang_step step = { 0 };
	uint64_t at = start, constant = 0;

	for (; step.flow < FLOW_COMPUTED_JUMP && at < start + LONGEST_LOOP; at += step.length) {
		step = erlang_code_step(code, at);
		if (step.effect == EFFECT_CONSTANT || step.effect == EFFECT_CONSTANT_PART)
			constant = step.value | (step.effect == EFFECT_CONSTANT ? 0 : constant);
		if (erlang_range_has(&build->data, constant - erlang->vm.bias))
			layout->active_index = (uint32_t)(constant - erlang->vm.bias);
		if (step.effect == EFFECT_STORES_FIELD && stores < ARRAY_SIZE(stored))
			stored[stores++] = (uint16_t)step.value;
		else if (step.effect == EFFECT_LOADS_FIELD)
			layout->resume_address = (uint16_t)step.value;
		else if (step.effect == EFFECT_STACK_FROM_PROCESS)
			layout->stack_top = (uint16_t)step.value;
	}
	for (int i = stores - 1; i > 0; i--)
		if (stored[i] == layout->resume_address)
			layout->current_function = stored[i - 1];
	layout->stack_bottom = layout->resume_address - build->release->bottom_to_resume;
	layout->checksum = build->release->functions - 2 * WORD_SIZE;
	return step.flow == FLOW_COMPUTED_JUMP && layout->active_index && layout->stack_top &&
			       layout->stack_top < layout->stack_bottom &&
			       layout->stack_bottom < layout->current_function
		       ? at
		       : 0;
}

/* The emulator's own few functions come last, in a module that no table lists. Gives 0 if none. */
static uint64_t find_exit(struct erlang_process *erlang, uint64_t end)
{
	struct erlang_function_header header;
	uint8_t bytes[OWN_MODULE_SIZE];

	if (!vm_read(&erlang->vm.memory, end - sizeof(bytes), bytes, sizeof(bytes)))
		return 0;
	for (size_t after = sizeof(bytes); after >= sizeof(header); after -= WORD_SIZE) {
		memcpy(&header, bytes + after - sizeof(header), sizeof(header));

		const char *name = header.arity ? NULL : erlang_read_atom(erlang, header.name);

		if (name && !strcmp(name, "normal_exit"))
			return end - sizeof(bytes) + after;
	}
	return 0;
}

/* The routines are the first code to be generated, so the first module comes just after them. */
static bool try_routines(struct erlang_process *erlang, uint64_t end, uint64_t tables)
{
	AUTO_FREE uint8_t *bytes = alloc_bytes(ERLANG_ROUTINES_REACH);
	struct erlang_capture layout = { .tables = (uint32_t)tables };
	size_t size = 0;

	/* What comes before them may not be mapped. */
	for (size_t more = (end - 1) % SAMPLE_PAGE + 1;
	     size + more <= ERLANG_ROUTINES_REACH &&
	     vm_read(&erlang->vm.memory, end - size - more,
		     bytes + ERLANG_ROUTINES_REACH - size - more, more);
	     more = SAMPLE_PAGE)
		size += more;

	struct erlang_code code = { end - size, bytes + ERLANG_ROUTINES_REACH - size, size };
	const uint8_t *sign = code.bytes;

	for (; (sign = memmem(sign, (size_t)(code.bytes + size - sign), erlang_loop_sign,
			      sizeof(erlang_loop_sign)));
	     sign++) {
		erlang->loop.start = code.start + (uint64_t)(sign - code.bytes);
		erlang->loop.end = read_loop(erlang, &code, erlang->loop.start, &layout);
		if (!erlang->loop.end)
			continue;
		erlang->routines = code;
		erlang->routines.bytes = alloc_copy(code.bytes, size);
		erlang->build->capture = layout;
		return true;
	}
	return false;
}

/* Any of the tables has the first module. */
static bool try_tables(struct erlang_process *erlang, uint64_t tables)
{
	size_t count = 0;
	AUTO_FREE struct erlang_range *ranges =
		erlang_read_ranges(erlang, erlang->vm.bias + tables, &count);

	for (size_t i = 0; ranges && i < count; i++) {
		if (i && ranges[i].start - ranges[i - 1].end < SMALLEST_ROUTINES)
			continue;
		erlang->exit = find_exit(erlang, ranges[i].start);
		if (erlang->exit && try_routines(erlang, ranges[i].start, tables))
			return true;
	}
	return false;
}

bool erlang_survey(struct erlang_process *erlang)
{
	struct erlang_build *build = erlang->build;

	if (build->capture.tables)
		return try_tables(erlang, build->capture.tables);

	size_t size = build->data.end - build->data.start, count = size / WORD_SIZE;
	AUTO_FREE uint64_t *words =
		vm_read_copy(&erlang->vm.memory, erlang->vm.bias + build->data.start, size);

	for (size_t i = 0; words && !build->atom_segments && i + INDEX_SEGMENTS < count; i++)
		if (is_atom_table(erlang, words + i))
			build->atom_segments = build->data.start + (i + INDEX_SEGMENTS) * WORD_SIZE;
	for (size_t i = TABLE_WORDS;
	     words && build->atom_segments && i + ERLANG_CODE_INDEXES * TABLE_WORDS <= count; i++)
		if (are_tables((const void *)(words + i)) &&
		    try_tables(erlang, build->data.start + i * WORD_SIZE))
			return true;
	return false;
}
