#include "vm/function.h"

uint32_t vm_lines_find(const struct vm_lines *lines, uint32_t offset)
{
	size_t before =
		COUNT_LEADING(lines->sorted.count, i, lines->sorted.items[i].offset <= offset);

	return before ? lines->sorted.items[before - 1].number : 0;
}

struct vm_frame vm_frame_in(struct vm_function *function, uint32_t offset, bool with_line)
{
	struct vm_frame frame = { .function = function, .offset = offset };

	if (!function || offset >= function->code.size)
		return frame;
	frame.code = &function->code;
	if (with_line)
		frame.line = function->code.form == VM_SOURCE_LINES
				     ? function->start.line + offset
				     : vm_lines_find(&function->lines, offset);
	frame.file = frame.line ? function->lines.file : NULL;
	return frame;
}

struct vm_function *vm_routine(struct vm_cache *cache, const char *name)
{
	return vm_cache_find(cache, 0, name, strlen(name))
		       ?: vm_cache_add(
				  cache, 0, name, strlen(name),
				  &(struct vm_function){ .name = arena_string(&cache->arena, name),
							 .role = ROLE_RUNTIME },
				  sizeof(struct vm_function));
}
