/* All that the V8 reader knows about one process. */
#pragma once

#include "arch/frame.h"
#include "runtimes/v8/build.h"
#include "runtimes/v8/code.h"
#include "runtimes/v8/wasm.h"
#include "unwind/stack_copy.h"
#include "vm/reader.h"

struct v8_process {
	struct vm vm;
	struct v8_build *build;
	struct v8_heap heap;
	struct v8_source_maps maps;
	uint64_t maps_had_room; /* last */
	struct v8_scripts scripts;
	struct v8_codes codes;
	uint64_t wasm_module;
	uint64_t next_list_search;
	struct v8_identity junk[128];	/* by hash: captured, but found to be no function */
	ARRAY(struct v8_tasks *) tasks; /* for each isolate */
	bool warned_tasks;

	/* The sample that is being expanded. */
	const struct sample *sample;
	struct stack_copy stack;
	const struct v8_frame *captured; /* by frame pointer */
	size_t captured_count;
	size_t last_captured;	     /* the index at which the last search ended */
	ARRAY(struct v8_frame) late; /* what `captured` is if BPF captured nothing */
	uint64_t builtins;
	uint64_t running_fp; /* of the frame whose bytecode the leaf is the handler of; or 0 */
};

/* Whether the frame pointer is its own. Where the walk ended, that is sure only of a caller. */
static inline bool v8_has_record(const struct physical_frame *frame)
{
	return frame->cfa ? arch_is_frame_record(frame->fp, frame->sp, frame->cfa)
			  : frame->where.is_return;
}

/* Makes it the thread whose functions are read. It is added unless it is known with that root. */
static inline void v8_enter_thread(struct v8_process *v8, struct v8_thread fresh)
{
	struct vm_cache *cache = &v8->vm.cache;
	struct v8_thread *known =
		vm_cache_find(cache, V8_THREAD_KEY, &fresh.tid, sizeof(fresh.tid));

	if (known && known->root != fresh.root)
		*known = fresh;
	v8->scripts.thread = known
				     ?: vm_cache_add(cache, V8_THREAD_KEY, &fresh.tid,
						     sizeof(fresh.tid), &fresh, sizeof(fresh));
}

/* Sets `captured` from what is in the process now. */
void v8_capture_late(struct v8_process *v8, const struct physical_stack *stack);

/* Returns NULL if BPF found no frame there. */
const struct v8_frame *v8_find_captured(struct v8_process *v8, uint64_t fp);

struct v8_builtin_code {
	struct vm_code code;
	uint32_t offset; /* from the first builtin */
	bool is_interpreter_entry;
	bool is_handler;
	struct vm_function function;
};

/* Returns NULL if the address is in no builtin. Otherwise `*offset` gets its place in that. */
struct v8_builtin_code *v8_find_builtin(struct v8_process *v8, const struct cached_pc *where,
					uint32_t *offset);

extern const struct vm_reader v8_reader;

/* These are the reader's functions of the same names. */
void v8_begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack);
enum vm_answer v8_expand(struct vm *vm, const struct physical_frame *frame,
			 struct vm_expansion *out);
bool v8_list_lines(struct vm *vm, struct vm_code *code, vm_line_visitor *visitor, void *context);
void v8_list_files(struct vm *vm, vm_file_visitor *visitor, void *context);
char *v8_logged_name(const struct vm_function *function, const char *tier);
