/*
 * Standing in for BPF, for a sample from before it was told of the process.
 *
 * The function in a frame may have moved since, and another taken its place. So it is believed only
 * if the frame's bytecode or machine code is that function's too.
 */
#include "runtimes/v8/process.h"

#define FRAME_BYTECODE 32

static bool is_confirmed(struct v8_process *v8, const struct physical_frame *frame,
			 const struct v8_object *shared, const struct v8_identity *identity)
{
	struct v8_code_query query = { .tid = v8->sample->tid,
				       .where = &frame->where,
				       .time = v8->sample->time,
				       .has_frame = true,
				       .candidates = { identity },
				       .count = 1 };
	struct v8_object bytecode;

	if (frame->sp <= frame->fp - V8_FRAME_OFFSET &&
	    v8_shared_bytecode(&v8->heap, shared, &bytecode) &&
	    bytecode.pointer == stack_copy_word(&v8->stack, frame->fp - FRAME_BYTECODE))
		return true;

	const struct v8_code *code =
		frame->where.is_in_module ? NULL : v8_codes_find(&v8->codes, &query);

	return code && code->function;
}

void v8_capture_late(struct v8_process *v8, const struct physical_stack *stack)
{
	const struct v8_layout *layout = v8->heap.layout;
	struct v8_object shared;

	v8->late.count = 0;
	for (size_t i = 0; i < stack->frames.count; i++) {
		const struct physical_frame *frame = &stack->frames.items[i];
		uint64_t function = stack_copy_word(&v8->stack, frame->fp - V8_FRAME_FUNCTION);

		if (!v8_has_record(frame) || !v8_is_pointer(function) ||
		    cached_pc_file_rule(&frame->where) ||
		    !v8_read_typed(
			    &v8->heap,
			    vm_read_word(v8->heap.memory, function - 1 + layout->function_shared),
			    layout->types.shared, &shared))
			continue;

		struct v8_frame captured = {
			.fp = frame->fp,
			.identity = v8_shared_identity(&v8->heap, &shared, NULL),
		};

		captured.identity.bytecode_offset =
			(uint32_t)v8_smi(stack_copy_word(&v8->stack, frame->fp - V8_FRAME_OFFSET));

		if (is_confirmed(v8, frame, &shared, &captured.identity))
			*array_add(&v8->late) = captured;
	}
	v8->captured = v8->late.items;
	v8->captured_count = v8->late.count;
}
