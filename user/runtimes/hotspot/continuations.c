#include "runtimes/hotspot/continuations.h"

#include "arch/frame.h"
#include "base/log.h"
#include "runtimes/hotspot/frame_shapes.h"
#include "runtimes/hotspot/threads.h"

#define CONTINUATION "jdk.internal.vm.Continuation."
/* The frame of enterSpecial(), with any arguments that were thawed on top of it. */
#define SMALLEST_ENTRY 64
#define LARGEST_ENTRY KIB
#define MOST_METHODS 256

bool hotspot_guess_carrier(struct cfi_rule *rule, unsigned attempt)
{
	uint32_t size = SMALLEST_ENTRY + attempt * WORD_SIZE;

	hotspot_rule_fixed(rule, size);
	return size <= LARGEST_ENTRY;
}

bool hotspot_is_carrier(struct hotspot_process *hotspot, const struct registers *guessed,
			struct cfi_memory *stack)
{
	struct physical_frame frame = { .pc = guessed->value[REG_PC],
					.sp = guessed->value[REG_SP],
					.fp = guessed->value[REG_FP] };

	return hotspot_is_caller_in(hotspot, &frame, stack, CONTINUATION "run");
}

static bool is_method(struct hotspot_process *hotspot, uint64_t address, const char *name)
{
	const struct hotspot_method *method = hotspot_method_find(&hotspot->lifetimes, address);

	return method && !strcmp(method->function.name, name);
}

/* The array has a length, and then from its second word the methods. */
static uint64_t find_method(struct hotspot_process *hotspot, uint64_t class, const char *name)
{
	struct hotspot_jvm *jvm = &hotspot->jvm;
	uint64_t array = vm_read_word(jvm->memory, class + jvm->layout.class_methods);
	uint64_t count = hotspot_read_number(jvm, array, 4);

	for (uint64_t i = 1; i <= MIN(count, MOST_METHODS); i++) {
		uint64_t method = vm_read_word(jvm->memory, array + i * WORD_SIZE);

		if (is_method(hotspot, method, name))
			return method;
	}
	return 0;
}

/* The thread may have left its carrier by now, so the classes are sought by name. */
static bool describe_chunks(struct hotspot_process *hotspot, uint64_t thread_class,
			    struct hotspot_capture *capture)
{
	struct hotspot_jvm *jvm = &hotspot->jvm;
	uint64_t continuation =
		hotspot_find_sibling_class(jvm, thread_class, "jdk/internal/vm/Continuation");
	uint64_t chunk =
		hotspot_find_sibling_class(jvm, thread_class, "jdk/internal/vm/StackChunk");
	uint32_t bottom = hotspot_find_field(jvm, chunk, "bottom");

	*capture = (struct hotspot_capture){
		.references = hotspot->heap.references,
		.thread_slot = hotspot->thread_slot,
		.thread_object = (uint32_t)jvm->layout.thread_object,
		.continuation = hotspot_find_field(jvm, thread_class, "cont"),
		.tail = hotspot_find_field(jvm, continuation, "tail"),
		.parent = hotspot_find_field(jvm, chunk, "parent"),
		.top = hotspot_find_field(jvm, chunk, "sp"),
		.end = bottom ?: hotspot_find_field(jvm, chunk, "size"),
		.arguments = bottom ? 0 : hotspot_find_field(jvm, chunk, "argsize"),
		/* They follow the object's fields. The low bits of its size are flags. */
		.frames = hotspot_read_number(jvm, chunk + jvm->layout.class_size, 4) & ~7u,
	};
	hotspot->enter_special = find_method(hotspot, continuation, CONTINUATION "enterSpecial");
	return capture->thread_slot && capture->continuation && capture->tail && capture->parent &&
	       capture->top && capture->end && (bottom || capture->arguments);
}

/* Only a JVM that has resumed a virtual thread pays for the capture. */
static void start_capture(struct hotspot_process *hotspot)
{
	const struct hotspot_thread *thread = hotspot_thread_find(hotspot);
	uint64_t handle =
		thread ? hotspot_thread_handle(hotspot, thread, hotspot->jvm.layout.thread_object)
		       : 0;
	uint64_t class =
		hotspot_thread_class(hotspot, hotspot_follow_handle(&hotspot->heap, handle));
	struct hotspot_capture capture;

	/* A collector may be moving the thread's object, so the next sample tries again. */
	if (!class)
		return;
	hotspot->sought_continuations = true;
	if (!describe_chunks(hotspot, class, &capture)) {
		log_line("cannot find where process %d keeps its virtual threads' callers, so "
			 "their stacks are [truncated]",
			 hotspot->vm.process->proc.pid);
		return;
	}
	memcpy(hotspot->vm.capture.layout, &capture, sizeof(capture));
	hotspot->vm.capture.tag = HOTSPOT_CHUNKS;
}

static bool read_nothing(struct cfi_memory *memory, uint64_t address, uint64_t *value)
{
	(void)memory, (void)address;
	*value = 0;
	return false;
}

/* Gives 0 for a word that is not in the copy. */
static uint64_t word_at(struct cfi_memory *chunk, uint64_t address)
{
	uint64_t word;

	cfi_memory_read(chunk, address, &word);
	return word;
}

/* In a chunk, what points into a frame is a count of words from a frame record. */
static uint64_t follow_slot(struct cfi_memory *chunk, uint64_t record, int slot)
{
	return record + word_at(chunk, record + (uint64_t)slot) * WORD_SIZE;
}

/* Addresses in a chunk are offsets in its copy. Returns whether the walk reached `end`. */
static bool add_chunk(struct hotspot_process *hotspot, struct cfi_memory *chunk, uint64_t end,
		      struct vm_expansion *out)
{
	int locals_slot = hotspot_interpreter.bytecode_slot + WORD_SIZE;
	uint64_t record = 0, sp = FRAME_RECORD_SIZE;

	/* Each frame takes some of the expansion's room, which bounds this. */
	for (;;) {
		struct physical_frame frame = {
			.pc = arch_strip_return_address(word_at(chunk, record + WORD_SIZE)),
			.sp = sp,
			.fp = follow_slot(chunk, record, 0),
		};
		const struct hotspot_blob *blob = hotspot_blob_find(&hotspot->code, frame.pc);

		if (!blob || !hotspot_expand_caller(hotspot, &frame, chunk, out))
			return false;
		if (blob->code.kind == BLOB_INTERPRETER) {
			if (follow_slot(chunk, frame.fp, locals_slot) + WORD_SIZE >= end)
				return true;
			record = frame.fp;
			sp = follow_slot(chunk, frame.fp, HOTSPOT_SENDER_SLOT);
		} else {
			sp += blob->frame_size;
			record = sp - FRAME_RECORD_SIZE;
			if (sp + FRAME_RECORD_SIZE >= end)
				return true;
		}
	}
}

/*
 * While a thread is being frozen, the frames on its stack are in its chunk too. One that yields is
 * in doYield(). One that the JVM preempts has called the JVM from the chunk's innermost call.
 */
static bool is_freezing(struct hotspot_process *hotspot, const struct vm_frame *frozen)
{
	const struct physical_frame *frame = hotspot_innermost_frame(hotspot);
	struct vm_frame call;

	if (!hotspot_find_call(hotspot, frame, &hotspot->stack.memory, &call))
		return false;
	return !strcmp(call.function->name, CONTINUATION "doYield") ||
	       (frame->where.is_return && call.function == frozen->function &&
		call.offset == frozen->offset);
}

static bool add_chunks(struct hotspot_process *hotspot, struct cursor chunks,
		       struct vm_expansion *out)
{
	while (cursor_left(&chunks)) {
		uint64_t size = cursor_u64(&chunks), copied = MIN(size, cursor_left(&chunks));

		if (copied < FRAME_RECORD_SIZE)
			return false;

		struct cfi_memory chunk = { read_nothing, cursor_take(&chunks, copied),
					    .reach = copied - WORD_SIZE + 1 };

		if (!add_chunk(hotspot, &chunk, size, out))
			return false;
	}
	return out->count &&
	       !strcmp(out->frames[out->count - 1].function->name, CONTINUATION "enter");
}

bool hotspot_add_frozen_callers(struct hotspot_process *hotspot,
				const struct physical_frame *barrier, struct vm_expansion *out)
{
	if (!hotspot->sought_continuations) {
		start_capture(hotspot);
		return false;
	}
	/* Of continuations that are nested, only the innermost is captured. */
	if (barrier != hotspot_find_task_entry(hotspot))
		return false;

	const struct sample_section *section = sample_section(hotspot->sample, HOTSPOT_CHUNKS);
	struct cursor chunks = cursor_over(section->bytes, section->size);
	bool is_whole = add_chunks(hotspot, chunks, out);

	if (out->count && is_freezing(hotspot, out->frames))
		out->count = 0;
	if (!is_whole || !out->count)
		return false;
	if (hotspot->vm.merge.is_in_task)
		return true;

	struct hotspot_method *entry =
		hotspot_method_find(&hotspot->lifetimes, hotspot->enter_special);

	if (!entry || out->count == out->room)
		return false;
	out->frames[out->count++] = (struct vm_frame){ &entry->function, "native" };
	return true;
}

static bool is_task_entry(struct hotspot_process *hotspot, const struct physical_frame *frame)
{
	if (!frame->where.is_return || frame->where.is_in_module)
		return false;

	const struct hotspot_blob *blob = hotspot_blob_recall(&hotspot->code, &frame->where)
						  ?: hotspot_blob_find(&hotspot->code, frame->pc);

	return frame->pc == hotspot->return_barrier ||
	       (blob && blob->code.kind == BLOB_METHOD && !blob->level &&
		is_method(hotspot, blob->method, CONTINUATION "enterSpecial"));
}

const struct physical_frame *hotspot_find_task_entry(struct hotspot_process *hotspot)
{
	const struct physical_stack *stack = hotspot->vm.merge.stack;

	for (size_t i = 0; hotspot->jvm.layout.release >= 19 && i < stack->frames.count; i++)
		if (is_task_entry(hotspot, &stack->frames.items[i]))
			return &stack->frames.items[i];
	return NULL;
}

void hotspot_end_at_task(struct hotspot_process *hotspot)
{
	struct vm_merge *merge = &hotspot->vm.merge;
	const struct physical_frame *entry = hotspot_find_task_entry(hotspot);

	if (!entry)
		return;
	/* The barrier stands for calls of the task's own. An entry is a caller, so not the leaf. */
	vm_merge_end_stack(merge,
			   (size_t)(entry - merge->stack->frames.items) -
				   (entry->pc != hotspot->return_barrier),
			   true);
	merge->is_in_task = true;
}
