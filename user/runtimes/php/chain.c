#include "runtimes/php/chain.h"

#include "base/cursor.h"
#include "base/macros.h"

#define TYPE_STRING 6

/* The start of a zend_string. */
struct string_head {
	uint32_t references;
	uint32_t type : 4;
	uint64_t hash;
	uint64_t length;
};

_Static_assert(sizeof(struct string_head) == PHP_STRING_TEXT, "the text follows");

/* A frame while it is being read. */
struct reading {
	struct vm *vm;
	const struct php_layout *layout;
	struct php_frame frame;
	struct php_description function;
	bool is_known;
	char late_texts[3][PHP_TEXT_BYTES];
};

static const char *captured_text(const struct sample_section *section, uint32_t offset)
{
	const char *text = (const char *)section->bytes;

	if (!offset || offset >= section->size ||
	    !memchr(text + offset, 0, MIN(section->size - offset, PHP_TEXT_BYTES)))
		return "";
	return text + offset;
}

/* Leaves `*text` as it is if there is no address. */
static bool read_string(struct vm_memory *memory, uint64_t address, char buffer[PHP_TEXT_BYTES],
			const char **text)
{
	struct string_head head;

	if (!address)
		return true;
	if (!vm_read(memory, address, &head, sizeof(head)) || head.type != TYPE_STRING)
		return false;

	size_t length = MIN(head.length, PHP_TEXT_BYTES - 1);

	buffer[length] = '\0';
	*text = buffer;
	return vm_read(memory, address + sizeof(head), buffer, length);
}

static bool read_function(struct reading *reading, struct php_absent *absent)
{
	struct vm_memory *memory = &reading->vm->memory;
	struct php_function_head head;
	struct php_function_source source = { 0 };

	if (!vm_read(memory, absent->function, &head, sizeof(head)))
		return false;
	if (head.type == PHP_INTERNAL_FUNCTION)
		reading->frame.flags |= PHP_FRAME_INTERNAL;
	else if ((head.type != PHP_USER_FUNCTION && head.type != PHP_EVAL_CODE) ||
		 !vm_read(memory, absent->function + reading->layout->source, &source,
			  sizeof(source)))
		return false;
	absent->name = head.name;
	absent->scope = head.scope;
	absent->file = source.file;
	reading->function.first_line = source.first_line;
	reading->function.last_line = source.last_line;
	return true;
}

/* What a process has never touched is shared with others, and is not freed with a request. */
static bool read_absent(struct reading *reading, struct php_absent absent)
{
	struct vm_memory *memory = &reading->vm->memory;
	struct php_description *function = &reading->function;

	if (absent.function && !read_function(reading, &absent))
		return false;
	if (absent.scope)
		absent.class_name = vm_read_word(memory, absent.scope + PHP_CLASS_NAME);
	if (absent.opline)
		reading->frame.line =
			(uint32_t)vm_read_word(memory, absent.opline + PHP_OPLINE_LINE);
	return (!absent.scope || absent.class_name) &&
	       read_string(memory, absent.name, reading->late_texts[0], &function->name) &&
	       read_string(memory, absent.class_name, reading->late_texts[1],
			   &function->class_name) &&
	       read_string(memory, absent.file, reading->late_texts[2], &function->file);
}

/* Fails at the end of the section. */
static bool read_frame(struct reading *reading, const struct sample_section *section,
		       struct cursor *cursor)
{
	struct php_frame *frame = &reading->frame;
	struct php_absent absent;

	cursor_copy(cursor, frame, sizeof(*frame));
	if (cursor->failed || !cursor_take(cursor, frame->size - sizeof(*frame)))
		return false;
	reading->function = (struct php_description){
		.name = captured_text(section, frame->name),
		.class_name = captured_text(section, frame->class_name),
		.file = captured_text(section, frame->file),
		.first_line = frame->first_line,
		.last_line = frame->last_line,
	};
	reading->is_known = true;
	if (!(frame->flags & PHP_FRAME_ABSENT) || frame->size < sizeof(*frame) + sizeof(absent))
		return true;
	memcpy(&absent, cursor->at - sizeof(absent), sizeof(absent));
	reading->is_known = read_absent(reading, absent);
	return true;
}

static void add_call(struct php_chain *chain, const struct reading *reading)
{
	struct php_activation call = { .flags = reading->frame.flags };

	if (reading->is_known) {
		call.function = php_function_find(reading->vm, &reading->function);
		call.line = reading->frame.line;
	}
	/* Whatever calls it, it runs outside the interpreter. */
	if (call.flags & PHP_FRAME_INTERNAL)
		call.flags &= ~PHP_FRAME_ENTERS;
	*array_add(&chain->calls) = call;
}

static void reverse(struct php_activation *first, struct php_activation *last)
{
	for (; first < last; first++, last--) {
		struct php_activation outer = *first;

		*first = *last;
		*last = outer;
	}
}

/* Generators that delegate join the run of the one that they wait for, innermost first. */
static void order_generators(struct php_chain *chain)
{
	struct php_activation *calls = chain->calls.items;
	size_t count = chain->calls.count, end = 0;

	for (size_t start = 0; start < count; start = ++end) {
		while (end < count && calls[end].flags & PHP_FRAME_DELEGATES)
			end++;
		if (end == start)
			continue;
		reverse(&calls[start], &calls[end - 1]);
		calls[end - 1].flags |= PHP_FRAME_ENTERS;
		if (start)
			calls[start - 1].flags &= ~PHP_FRAME_ENTERS;
	}
}

void php_chain_read(struct php_chain *chain, struct vm *vm, const struct php_layout *layout,
		    const struct sample_section *section)
{
	struct cursor cursor = cursor_over(section->bytes, section->size);
	struct reading reading;
	bool is_named = true;

	reading.vm = vm;
	reading.layout = layout;
	chain->calls.count = chain->fiber_depth = 0;
	while (read_frame(&reading, section, &cursor) && !(reading.frame.flags & PHP_FRAME_END)) {
		/* A nameless function is at the bottom of a fiber, or is a missing constructor. */
		is_named = !reading.is_known || *reading.function.name || *reading.function.file;
		if (is_named)
			add_call(chain, &reading);
		else if (!chain->fiber_depth)
			chain->fiber_depth = chain->calls.count;
	}
	/* A fiber that is being suspended has already let go of what resumed it. */
	chain->is_whole = !cursor.failed && is_named;
	order_generators(chain);
}
