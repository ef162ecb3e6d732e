#include "runtimes/ruby/classes.h"

#include <ctype.h>

#include "base/cleanup.h"
#include "runtimes/ruby/heap.h"
#include "runtimes/ruby/symbols.h"

#define NAME_VARIABLE "__classpath__"
#define MOST_VARIABLES 1024
/* In the rb_vm_t of 3.2. Locks come first, and their size depends on the C library. */
#define SHAPES_REACH 1024
#define SHAPE_ID_SHIFT 32
#define NO_SHAPE UINT32_MAX

/* An st_table. */
struct table {
	uint64_t unused[4];
	uint64_t start, end;
	uint64_t entries;
};

struct table_entry {
	uint64_t hash, key, value;
};

/* Each adds one variable to its parent. */
struct shape {
	uint64_t children;
	uint64_t variable; /* an ID */
	uint32_t variable_count;
	uint32_t unused[2];
	uint32_t parent;
};

static bool is_name_variable(struct ruby_process *ruby, uint64_t id)
{
	AUTO_FREE char *name = ruby->build->class_name_id ? NULL : ruby_symbol_name(ruby, id);

	if (name && !strcmp(name, NAME_VARIABLE))
		ruby->build->class_name_id = id;
	return id && id == ruby->build->class_name_id;
}

/* Takes the first `hops` on the way to the class's first variable. */
static uint64_t follow(struct ruby_process *ruby, uint64_t class, unsigned hops)
{
	for (unsigned i = 0; i < hops; i++)
		class = ruby_heap_word(ruby, class + ruby->build->version->layout.to_name[i]);
	return class;
}

static uint64_t search_table(struct ruby_process *ruby, uint64_t class)
{
	struct table_entry entry;
	struct table table;

	if (!ruby_heap_read(ruby, follow(ruby, class, 2), &table, sizeof(table)))
		return 0;
	for (uint64_t i = table.start; i < MIN(table.end, MOST_VARIABLES); i++)
		if (ruby_heap_read(ruby, table.entries + i * sizeof(entry), &entry,
				   sizeof(entry)) &&
		    is_name_variable(ruby, entry.key))
			return entry.value;
	return 0;
}

/* The VM points to the array of shapes, and then to the first of them, which has no parent. */
static uint64_t find_shapes(struct ruby_process *ruby)
{
	uint64_t vm = ruby_heap_word(ruby, ruby->vm.bias + ruby->build->vm_pointer);
	struct shape root;

	for (uint64_t at = vm; vm && at - vm < SHAPES_REACH; at += WORD_SIZE) {
		uint64_t shapes = ruby_heap_word(ruby, at);

		if (shapes && shapes == ruby_heap_word(ruby, at + WORD_SIZE) &&
		    ruby_heap_read(ruby, shapes, &root, sizeof(root)) && !root.variable &&
		    root.parent == NO_SHAPE)
			return shapes;
	}
	return 0;
}

static uint64_t search_shapes(struct ruby_process *ruby, uint64_t class)
{
	struct shape shape = { .parent =
				       (uint32_t)(ruby_heap_word(ruby, class) >> SHAPE_ID_SHIFT) };

	ruby->shapes = ruby->shapes ?: find_shapes(ruby);
	for (int i = 0; i < MOST_VARIABLES && ruby->shapes && shape.parent != NO_SHAPE; i++) {
		if (!ruby_heap_read(ruby, ruby->shapes + shape.parent * sizeof(shape), &shape,
				    sizeof(shape)))
			break;
		if (is_name_variable(ruby, shape.variable))
			return ruby_heap_word(ruby, follow(ruby, class, 1) + (shape.variable_count -
									      1ULL) * WORD_SIZE);
	}
	return 0;
}

/* A temporary name has an address in it, or whatever text the program gave it. */
static bool is_constant(const char *name)
{
	if (!isupper((unsigned char)*name) && isascii(*name))
		return false;
	while (isalnum((unsigned char)*name) || !isascii(*name) || *name == '_' || *name == ':')
		name++;
	return !*name;
}

char *ruby_class_name(struct ruby_process *ruby, uint64_t class)
{
	enum ruby_name_place place = ruby->build->version->class_name;
	char *name =
		ruby_heap_string(ruby, place == RUBY_NAME_IN_TABLE   ? search_table(ruby, class)
				       : place == RUBY_NAME_IN_SHAPE ? search_shapes(ruby, class)
								     : follow(ruby, class, 1));

	if (!name || is_constant(name))
		return name;
	free(name);
	return NULL;
}
