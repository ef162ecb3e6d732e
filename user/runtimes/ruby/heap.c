#include "runtimes/ruby/heap.h"

#include "base/cleanup.h"

#define __noinline static
#include "runtimes/ruby_identity.h"

#define EMBEDDED_LENGTH_SHIFT 15

struct reading {
	struct ruby_function function;
	struct ruby_process *ruby;
};

static __always_inline bool ruby_read(struct ruby_function *function, void *out, __u32 size,
				      __u64 address)
{
	return ruby_heap_read(CONTAINER_OF(function, struct reading, function)->ruby, address, out,
			      size);
}

static struct reading start_reading(struct ruby_process *ruby)
{
	return (struct reading){ .function.layout = ruby->build->version->layout, .ruby = ruby };
}

void ruby_heap_renew(struct ruby_process *ruby)
{
	ruby->heap = vm_block_source(&ruby->vm.memory, &ruby->build->blocks);
}

bool ruby_heap_read(struct ruby_process *ruby, uint64_t address, void *out, size_t size)
{
	return block_source_read(&ruby->heap, address, out, size);
}

uint64_t ruby_heap_word(struct ruby_process *ruby, uint64_t address)
{
	uint64_t word;

	return ruby_heap_read(ruby, address, &word, sizeof(word)) ? word : 0;
}

char *ruby_heap_string(struct ruby_process *ruby, uint64_t value)
{
	struct reading reading = start_reading(ruby);
	struct ruby_function *function = &reading.function;
	uint64_t address = ruby_read_object(function, value);
	struct ruby_text text = ruby_text_of(&function->layout, &function->object, address);
	char bytes[RUBY_LONGEST_TEXT];

	if (ruby_type(&function->object) != RUBY_TYPE_STRING || text.size > sizeof(bytes) ||
	    !ruby_heap_read(ruby, text.address, bytes, text.size))
		return NULL;
	return alloc_printf("%.*s", (int)text.size, bytes);
}

uint64_t ruby_heap_item(struct ruby_process *ruby, uint64_t value, uint64_t index)
{
	struct reading reading = start_reading(ruby);
	const union ruby_object *object = &reading.function.object;
	uint64_t items =
		ruby_read_object(&reading.function, value) + RUBY_EMBEDDED_ITEMS * WORD_SIZE;
	uint64_t length = object->flags >> EMBEDDED_LENGTH_SHIFT &
			  (reading.function.layout.has_small_slots ? 3 : 127);

	if (!(object->flags & RUBY_ARRAY_IS_EMBEDDED)) {
		items = object->array.items;
		length = object->array.length;
	}
	if (ruby_type(object) != RUBY_TYPE_ARRAY || index >= length)
		return 0;
	return ruby_heap_word(ruby, items + index * WORD_SIZE);
}

bool ruby_heap_function(struct ruby_process *ruby, const struct ruby_frame *frame,
			struct ruby_function *function)
{
	struct reading reading = start_reading(ruby);

	ruby_read_method(&reading.function, frame->method);
	if (ruby_identify(&reading.function, frame->iseq) != frame->identity)
		return false;
	*function = reading.function;
	return true;
}
