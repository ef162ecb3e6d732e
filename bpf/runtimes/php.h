/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Capturing PHP's call chain. Part of capture_vm.h.
 *
 * Without opcache, a request frees its functions and the next one reuses their memory, often within
 * a millisecond. So the names themselves go into the sample, each only once.
 */
#pragma once

#include "capture.h"
#include "php_abi.h"

#define PHP_BATCH 64
#define PHP_COPIED_BITS 6
#define PHP_COPIED_SLOTS (1 << PHP_COPIED_BITS)

_Static_assert(PHP_TEXT_BYTES <= SAMPLE_PAGE, "a text fits the free space");

struct php_walk {
	struct php_capture layout;
	bool has_absent;
	bool is_whole;
	__u32 start; /* of the section's bytes, in the sample's data */
	__u32 frames;
	struct php_executor executor;
	__u64 last_call;
	__u64 next_call;
	__u64 next_generator; /* of those that delegate; it comes before `next_call` */
	__u64 opline_register;
	struct php_absent absent;
	/* That of the frame before, which recursion repeats. */
	__u64 function_address;
	union {
		struct php_function_head head;
		__u8 bytes[PHP_FUNCTION_BYTES];
	} function;
	/* By hash, the strings and classes whose text is in the section, and where. */
	__u64 copied[PHP_COPIED_SLOTS];
	__u32 copied_to[PHP_COPIED_SLOTS];
};

_Static_assert(sizeof(struct php_walk) <= CAPTURE_WORKSPACE_BYTES, "a walk fits the workspace");

static __always_inline __u64 php_slot(__u64 address)
{
	return address * 0x9e3779b97f4a7c15 >> (64 - PHP_COPIED_BITS);
}

/* Returns the offset of the text of the string at `string`, or 0. `key` stands for it. */
__noinline int php_copy_text(struct php_walk *walk, __u64 key, __u64 string)
{
	struct sample *sample = current_sample();
	void *out = sample ? free_space(sample) : NULL;

	if (!out || !walk)
		return 0;

	long size = read_target_string(out, PHP_TEXT_BYTES, (void *)string + PHP_STRING_TEXT);
	__u32 offset = sample->data_size - walk->start;

	if (size <= 0)
		return 0;
	sample->data_size += (size + 7) & ~7;
	walk->copied[php_slot(key)] = key;
	walk->copied_to[php_slot(key)] = offset;
	return offset;
}

/* Gives 0 for a string that there is not. One that cannot be read is put in `*absent`. */
static __always_inline __u32 php_add_text(struct php_walk *walk, __u64 key, __u64 string,
					  __u64 *absent)
{
	if (!string)
		return 0;
	if (walk->copied[php_slot(key)] == key)
		return walk->copied_to[php_slot(key)];

	__u32 offset = php_copy_text(walk, key, string);

	if (!offset)
		*absent = string;
	return offset;
}

__noinline int php_add_class(struct php_walk *walk, __u64 scope)
{
	__u64 name = scope;

	if (!walk || !scope)
		return 0;
	if (walk->copied[php_slot(scope)] == scope ||
	    !read_target(&name, sizeof(name), (void *)scope + PHP_CLASS_NAME))
		return php_add_text(walk, scope, name, &walk->absent.class_name);
	walk->absent.scope = scope;
	return 0;
}

/* An internal function is shorter, and may be the last thing on its page. */
static __always_inline bool php_read_function(struct php_walk *walk, __u64 address)
{
	struct php_function_head *head = &walk->function.head;

	if (address == walk->function_address)
		return true;
	walk->function_address = 0;
	if (read_target(&walk->function, sizeof(walk->function), (void *)address) &&
	    (read_target(head, sizeof(*head), (void *)address) ||
	     head->type != PHP_INTERNAL_FUNCTION))
		return false;
	walk->function_address = address;
	return true;
}

static __always_inline const void *php_function_field(const struct php_walk *walk, __u64 offset)
{
	const __u64 last = PHP_FUNCTION_BYTES - sizeof(struct php_function_source);

	barrier_var(offset);
	return walk->function.bytes + (offset > last ? last : offset);
}

/* The interpreter saves the opline in its frame only before it calls or may throw. */
__noinline int php_add_source(struct php_walk *walk, struct php_frame *frame, __u64 opline)
{
	if (!walk || !frame)
		return 0;

	const struct php_capture *layout = &walk->layout;
	const struct php_function_source *source = php_function_field(walk, layout->source_offset);
	__u64 opcodes = *(const __u64 *)php_function_field(walk, layout->opcodes_offset);
	__u64 count = *(const __u32 *)php_function_field(walk, layout->opcode_count_offset);
	__u64 running = walk->opline_register - opcodes;

	frame->first_line = source->first_line;
	frame->last_line = source->last_line;
	frame->file = php_add_text(walk, source->file, source->file, &walk->absent.file);
	if (running < count * PHP_OPLINE_SIZE && !(running % PHP_OPLINE_SIZE)) {
		frame->flags |= PHP_FRAME_RUNNING;
		opline = walk->opline_register;
	}
	/* While an exception is handled, the opline is one that belongs to no function. */
	if (layout->with_lines && opline - opcodes < count * PHP_OPLINE_SIZE &&
	    read_target(&frame->line, sizeof(frame->line), (void *)opline + PHP_OPLINE_LINE))
		walk->absent.opline = opline;
	return 0;
}

/* Returns whether there was room. */
__noinline int php_add_frame(struct php_walk *walk, __u64 function, __u64 opline, __u32 flags)
{
	struct sample *sample = current_sample();
	struct php_frame *frame = sample ? free_space(sample) : NULL;

	if (!frame || !walk)
		return false;

	const struct php_function_head *head = &walk->function.head;
	struct php_absent *absent = &walk->absent;
	__u32 start = sample->data_size;

	*frame = (struct php_frame){ .flags = flags };
	*absent = (struct php_absent){ 0 };
	sample->data_size += sizeof(*frame);
	if (php_read_function(walk, function)) {
		frame->name = php_add_text(walk, head->name, head->name, &absent->name);
		frame->class_name = php_add_class(walk, head->scope);
		if (head->type == PHP_INTERNAL_FUNCTION)
			frame->flags |= PHP_FRAME_INTERNAL;
		else
			php_add_source(walk, frame, opline);
	} else {
		absent->function = function;
		absent->opline = opline;
	}

	struct php_absent *rest = free_space(sample);

	if (!rest) {
		sample->data_size = start;
		return false;
	}
	if (absent->function | absent->name | absent->scope | absent->class_name | absent->file |
	    absent->opline) {
		*rest = *absent;
		sample->data_size += sizeof(*rest);
		frame->flags |= PHP_FRAME_ABSENT;
		walk->has_absent = true;
	}
	frame->size = sample->data_size - start;
	walk->opline_register = 0;
	return true;
}

/* These three return whether there is more to walk. */

/*
 * The series ends with the generator that runs, whose frame is in the chain itself. This uses its
 * caller's `call` and stack frame, since Linux 6.1 allows only 8 frames and 512 bytes.
 */
static __always_inline bool php_follow_generator(struct php_walk *walk, struct php_call *call)
{
	void *generator = (void *)walk->next_generator;
	__u64 address;

	if (read_target(&walk->next_generator, 8, generator + PHP_GENERATOR_DELEGATE) ||
	    read_target(&address, 8, generator + PHP_GENERATOR_CALL))
		return false;
	if (!address || address == walk->last_call)
		walk->next_generator = 0;
	return !walk->next_generator ||
	       (!read_target(call, sizeof(*call), (void *)address) &&
		php_add_frame(walk, call->function, call->opline, PHP_FRAME_DELEGATES));
}

/*
 * A generator becomes the current call a few instructions before it is linked to its caller. Until
 * then it points to nothing, or to whatever last resumed it.
 */
static __always_inline bool php_is_unlinked(const struct php_walk *walk,
					    const struct php_call *call)
{
	return !call->caller || (call->caller >= walk->executor.stack_top &&
				 call->caller < walk->executor.stack_end);
}

__noinline int php_follow_call(struct php_walk *walk)
{
	struct php_call call;

	if (!walk || walk->frames++ >= settings.max_links + SAMPLE_VM_SPARE_FRAMES)
		return false;
	if (walk->next_generator)
		return php_follow_generator(walk, &call);

	__u64 address = walk->next_call;

	walk->is_whole = !address;
	if (!address || read_target(&call, sizeof(call), (void *)address))
		return false;

	/* With no function, it stands for the generators that delegate, or else for nothing. */
	bool delegates = !call.function && (__u8)call.info == PHP_TYPE_OBJECT;

	if ((delegates || call.info & PHP_CALL_GENERATOR) && php_is_unlinked(walk, &call))
		return false;
	walk->next_call = call.caller;
	if (delegates)
		walk->next_generator = call.object;
	if (!call.function)
		return true;
	walk->last_call = address;
	return php_add_frame(walk, call.function, call.opline,
			     call.info & PHP_CALL_TOP ? PHP_FRAME_ENTERS : 0);
}

__noinline int php_follow_calls(struct php_walk *walk)
{
	for (int i = 0; i < PHP_BATCH; i++)
		if (!php_follow_call(walk))
			return false;
	return true;
}

static __always_inline void php_follow_chain(struct php_walk *walk)
{
	const __u32 most = (settings.max_links + SAMPLE_VM_SPARE_FRAMES) / PHP_BATCH;

	for (__u32 i = 0; i <= most; i++)
		if (!php_follow_calls(walk))
			break;
}

static __always_inline int capture_php(const struct capture *capture, const struct vm_capture *vm)
{
	const struct php_capture *layout = (const void *)vm->layout;
	struct sample *sample = current_sample();
	struct php_walk *walk = current_workspace();
	struct sample_section *section = sample && walk ? add_section(sample, PHP_FRAMES, 0) : NULL;

	if (!section)
		return READ_LATER;
	__builtin_memset(walk, 0, __builtin_offsetof(struct php_walk, copied_to));
	walk->layout = *layout;
	walk->start = sample->data_size;
	walk->opline_register = sample->registers[PHP_REG_OPLINE];
	if (read_target(&walk->executor, sizeof(walk->executor),
			(void *)(layout->executor + vm->bias)))
		return READ_LATER;
	walk->next_call = walk->executor.current_call;
	php_follow_chain(walk);

	struct php_frame *end = free_space(sample);

	if (end && walk->is_whole) {
		*end = (struct php_frame){ .size = sizeof(*end), .flags = PHP_FRAME_END };
		sample->data_size += sizeof(*end);
	}
	section->size = sample->data_size - walk->start;
	return walk->has_absent ? READ_AT_ONCE : READ_LATER;
}
