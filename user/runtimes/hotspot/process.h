/* All that the HotSpot reader knows about one process. */
#pragma once

#include "runtimes/hotspot/audit.h"
#include "runtimes/hotspot/methods.h"
#include "runtimes/hotspot/objects.h"
#include "runtimes/hotspot/routines.h"
#include "unwind/rule_source.h"
#include "unwind/stack_copy.h"

struct hotspot_process {
	struct vm vm;
	struct rule_source rules;
	struct hotspot_build *build;
	uint64_t observed; /* the time of the latest sample */

	enum hotspot_layout_state state; /* unless it is known, the code cache holds nothing */
	struct hotspot_jvm jvm;
	struct hotspot_lifetimes lifetimes;
	struct hotspot_code_cache code;
	struct hotspot_audit audit;
	struct hotspot_routines entries;
	struct hotspot_routines stubs;
	const char *top_tier;	   /* NULL until it is needed */
	uint64_t call_stub_return; /* where Java returns to native code */
	uint64_t return_barrier;   /* 0 until a walk has met it */

	/* These are unknown until a lock or a virtual thread is met. */
	struct hotspot_heap heap;
	int32_t thread_slot; /* from a thread pointer to the address of its JavaThread */
	bool sought_continuations;
	uint64_t enter_special; /* the Method by which a carrier enters a virtual thread */
	uint64_t blocker_field, owner_field, native_thread_field;

	/* The sample that is being resolved. */
	const struct sample *sample;
	struct stack_copy stack;
};

static inline struct hotspot_process *hotspot_process_of(struct vm *vm)
{
	return CONTAINER_OF(vm, struct hotspot_process, vm);
}

/* How far an interrupted interpreter has got with its frame. */
enum hotspot_phase {
	PHASE_ENTERING, /* the frame pointer is still the caller's */
	PHASE_FILLING,	/* there is a frame record, but not all that goes below it */
	PHASE_RUNNING,
	PHASE_LEAVING, /* the frame pointer is the caller's again */
};

/* If the interpreter is leaving, `rule` gets the way out. */
enum hotspot_phase hotspot_interpreter_phase(struct hotspot_process *hotspot, uint64_t pc,
					     struct cfi_rule *rule);

/*
 * A virtual thread that resumes gets back only its top frames. The last of them returns to a stub
 * that fetches more from the Java heap.
 */
bool hotspot_is_return_barrier(struct hotspot_process *hotspot, const struct hotspot_blob *blob,
			       uint64_t pc);

/*
 * Adds the calls of a frame that waits for another, with its slots in `stack`. Of the frame, this
 * needs only the pc, sp and fp. Fails unless they are known to be calls of Java methods.
 */
bool hotspot_expand_caller(struct hotspot_process *hotspot, const struct physical_frame *frame,
			   struct cfi_memory *stack, struct vm_expansion *out);

/* Gives only the innermost of those calls. */
bool hotspot_find_call(struct hotspot_process *hotspot, const struct physical_frame *frame,
		       struct cfi_memory *stack, struct vm_frame *call);

/* Whether that is of the method with this name. */
bool hotspot_is_caller_in(struct hotspot_process *hotspot, const struct physical_frame *frame,
			  struct cfi_memory *stack, const char *method);

/* The sample's innermost frame in generated code, or NULL. */
const struct physical_frame *hotspot_innermost_frame(const struct hotspot_process *hotspot);

extern const struct rule_source hotspot_rule_source;
extern const struct vm_reader hotspot_reader;

/* These are the reader's functions of the same names. */
enum vm_answer hotspot_expand(struct vm *vm, const struct physical_frame *frame,
			      struct vm_expansion *out);
bool hotspot_list_lines(struct vm *vm, struct vm_code *code, vm_line_visitor *visitor,
			void *context);
bool hotspot_find_lock(struct vm *vm, const struct sample *sample, uint64_t futex,
		       struct vm_lock *lock);
bool hotspot_holds_lock(struct vm *vm, const struct sample *sample,
			const struct vm_lock_owner *owner);
void hotspot_follow_lock(struct vm *vm, struct vm_lock *lock);
