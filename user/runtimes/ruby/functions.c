#include "runtimes/ruby/functions.h"

#include "base/cleanup.h"
#include "runtimes/ruby/classes.h"
#include "runtimes/ruby/heap.h"
#include "runtimes/ruby/line_table.h"
#include "runtimes/ruby/symbols.h"

#define FUNCTION_KEY 1
/* A process that has freed a function before it was read is read at once for this long. */
#define RESTLESS_SPELL (5 * SECOND)
#define WITHIN " in "
/* Types of body. */
#define BLOCK_BODY 2
#define EVAL_BODY 6

/* The length of a label's "block (2 levels) in " or "rescue in ". */
static int measure_prefix(const char *label)
{
	const char *end = label;

	for (const char *at = label; (at = strstr(at, WITHIN)); at++)
		end = at + strlen(WITHIN);
	return (int)(end - label);
}

/* What goes before a method's name, for code that is only a part of it. C has no label. */
static const char *choose_prefix(const struct ruby_function *function, const char *label,
				 uint32_t flags)
{
	if (!label || flags & RUBY_FRAME_IS_METHOD)
		return "";
	if (function->body.type == EVAL_BODY)
		return "eval" WITHIN;
	/* The label counts the levels from outside what define_method() was given. */
	if ((function->definition.type & RUBY_DEFINITION_MASK) == RUBY_DEFINED_BY_BLOCK &&
	    function->body.type == BLOCK_BODY)
		return "block" WITHIN;
	return label;
}

/* Outside any method, that is the label, such as "<main>" or "block in <class:Cart>". */
static char *format_name(struct ruby_process *ruby, const struct ruby_function *function,
			 const char *label, uint32_t flags)
{
	if (!function->owner)
		return alloc_string(label);

	AUTO_FREE char *method = ruby_symbol_name(ruby, function->definition.name);
	AUTO_FREE char *class = function->class ? ruby_class_name(ruby, function->class) : NULL;
	const char *prefix = choose_prefix(function, label, flags);
	const char *joint = function->is_class_method ? "." : "#";

	return method ? alloc_printf("%.*s%s%s%s", measure_prefix(prefix), prefix, class ?: "",
				     class ? joint : "", method)
		      : NULL;
}

static struct code_extent find_native(struct ruby_process *ruby, uint64_t address, uint64_t time)
{
	struct code_location location = code_location_find(ruby->vm.process, address, time);

	if (!location.module)
		return (struct code_extent){ 0 };

	struct code_extent extent = module_find_extent(location.module, location.module_address);

	extent.start += address - location.module_address;
	return extent;
}

/* No identity covers a table of lines, so the function must still be there once that is read. */
static bool read_lines(struct ruby_process *ruby, const struct ruby_frame *frame,
		       struct ruby_function *function, struct vm_function *shared)
{
	bool is_read = ruby_line_table_read(
		ruby, function->body_address + ruby->build->version->line_table,
		function->body.words, &shared->lines);

	vm_cache_keep(&ruby->vm.build->cache, &shared->lines.sorted);
	shared->lines.file = shared->start.path;
	shared->code = vm_code_make(&ruby->vm, VM_BYTECODE, 0, function->body.words);
	ruby_heap_renew(ruby);
	return is_read && ruby_heap_function(ruby, frame, function);
}

/* An instruction's first word is the address of its part of the interpreter. */
static void find_interpreter(struct ruby_process *ruby, const struct ruby_body *body)
{
	if (!ruby->build->interpreter.size)
		ruby->build->interpreter = module_find_extent(
			ruby->vm.module, ruby_heap_word(ruby, body->instructions) - ruby->vm.bias);
}

static struct ruby_known_function *read_function(struct ruby_process *ruby,
						 const struct ruby_frame *frame, uint64_t time)
{
	struct vm_cache *cache = &ruby->vm.build->cache;
	struct ruby_function function;

	if (!ruby_heap_function(ruby, frame, &function))
		return NULL;

	AUTO_FREE char *label = ruby_heap_string(ruby, function.label);
	AUTO_FREE char *path = ruby_heap_string(ruby, function.path);

	if (frame->iseq && (!label || !path))
		return NULL;

	AUTO_FREE char *name = format_name(ruby, &function, label, frame->flags);

	if (!name)
		return NULL;

	struct ruby_known_function known = { { .name = arena_string(&cache->arena, name),
					       .start.path = arena_string(&cache->arena, path),
					       .role = frame->iseq ? ROLE_UNKNOWN
								   : ROLE_RUNTIME } };

	if (frame->iseq) {
		known.shared.hides_path = !strcmp(name, path);
		known.instructions = (uint32_t)function.body.instructions;
		find_interpreter(ruby, &function.body);
		if (vm_wants_lines(&ruby->vm) && !read_lines(ruby, frame, &function, &known.shared))
			return NULL;
	} else {
		known.native = find_native(ruby, function.definition.code, time);
	}
	return vm_cache_add(cache, FUNCTION_KEY, &frame->identity, sizeof(frame->identity), &known,
			    sizeof(known));
}

struct ruby_known_function *ruby_function_find(struct ruby_process *ruby,
					       const struct ruby_frame *frame, uint64_t time)
{
	if (!frame->identity)
		return NULL;

	struct ruby_known_function *known = vm_cache_find(&ruby->vm.build->cache, FUNCTION_KEY,
							  &frame->identity, sizeof(frame->identity))
						    ?: read_function(ruby, frame, time);

	if (!known)
		ruby->vm.restless_until = time + RESTLESS_SPELL;
	return known;
}
