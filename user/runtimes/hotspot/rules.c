/* Unwinding through the JVM's generated code. */
#include "arch/infer.h"
#include "runtimes/hotspot/continuations.h"
#include "runtimes/hotspot/frame_shapes.h"
#include "runtimes/hotspot/process.h"

/* Also moves on to the time of the sample that is being walked. */
static struct hotspot_process *process_at(struct rule_source *source, const struct cached_pc *where)
{
	struct hotspot_process *hotspot = CONTAINER_OF(source, struct hotspot_process, rules);

	hotspot->lifetimes.sampled = where->cache->time;
	return hotspot;
}

static struct cursor read_code(struct hotspot_process *hotspot, uint64_t address, uint8_t *out,
			       size_t size)
{
	return cursor_over(out, vm_read_some(hotspot->jvm.memory, address, out, size));
}

static bool follows_call(struct hotspot_process *hotspot, uint64_t pc)
{
	uint8_t bytes[CFI_CALL_BYTES];

	return cfi_follows_call(read_code(hotspot, pc - sizeof(bytes), bytes, sizeof(bytes)));
}

/* These stubs thaw a virtual thread's frames. JDK 19 and 20 give their blob only a number. */
static bool is_thawing(const struct hotspot_process *hotspot, const struct hotspot_blob *blob,
		       uint64_t pc)
{
	return blob && blob->code.kind == BLOB_STUBS && pc != hotspot->call_stub_return &&
	       (strcasestr(blob->name, "continuation") || !strcmp(blob->name, "StubRoutines (3)"));
}

bool hotspot_is_return_barrier(struct hotspot_process *hotspot, const struct hotspot_blob *blob,
			       uint64_t pc)
{
	return pc == hotspot->return_barrier ||
	       (is_thawing(hotspot, blob, pc) && !follows_call(hotspot, pc));
}

enum hotspot_phase hotspot_interpreter_phase(struct hotspot_process *hotspot, uint64_t pc,
					     struct cfi_rule *rule)
{
	uint8_t code[HOTSPOT_CODE_WINDOW];

	if (hotspot_rule_leaving(rule, read_code(hotspot, pc, code, sizeof(code))))
		return PHASE_LEAVING;
	if (!hotspot->entries.source)
		hotspot_read_entries(&hotspot->entries, &hotspot->jvm);

	const struct hotspot_routine *entry = hotspot_routine_find(&hotspot->entries, pc);

	if (!entry)
		return PHASE_RUNNING;
	return entry->framed && pc >= entry->framed ? PHASE_FILLING : PHASE_ENTERING;
}

static enum rule_offer guess_if(bool has_rule)
{
	return has_rule ? RULE_GUESSED : RULE_NONE_LEFT;
}

static enum rule_offer offer_interpreted(struct hotspot_process *hotspot,
					 const struct registers *frame, bool is_return,
					 unsigned attempt, struct cfi_rule *rule)
{
	enum hotspot_phase phase =
		is_return ? PHASE_RUNNING
			  : hotspot_interpreter_phase(hotspot, frame->value[REG_PC], rule);

	if (phase == PHASE_ENTERING || phase == PHASE_FILLING)
		return guess_if(hotspot_guess_entering(rule, hotspot->jvm.layout.release, frame,
						       phase == PHASE_FILLING, attempt));
	if (phase == PHASE_LEAVING && !attempt)
		return RULE_GUESSED;
	hotspot_rule_interpreted(rule);
	return attempt == (phase == PHASE_LEAVING) ? RULE_SURE : RULE_NONE_LEFT;
}

static void deduce_in_method(struct hotspot_process *hotspot, const struct hotspot_blob *blob,
			     uint64_t pc, struct cfi_rule *rule)
{
	uint64_t body = blob->code.start + blob->prologue_size;
	uint8_t code[HOTSPOT_CODE_WINDOW];

	if (pc >= blob->stubs || !blob->frame_size)
		cfi_rule_init_entry(rule);
	else
		hotspot_rule_interrupted(rule, read_code(hotspot, pc, code, sizeof(code)),
					 blob->frame_size, pc < body ? (uint32_t)(body - pc) : 0);
}

/* A call with no position is to a helper, for which arguments or registers may be pushed. */
static bool may_have_pushed(const struct hotspot_blob *blob, uint64_t pc)
{
	return blob->code.kind == BLOB_METHOD && blob->level &&
	       !hotspot_scopes_has_position(&blob->scopes, (uint32_t)(pc - blob->code.start));
}

static void find_waiting_rule(struct hotspot_process *hotspot, const struct hotspot_blob *blob,
			      uint64_t pc, struct cfi_rule *rule)
{
	uint8_t code[4 * HOTSPOT_CODE_WINDOW];
	uint32_t pushed = may_have_pushed(blob, pc)
				  ? hotspot_count_popped(read_code(hotspot, pc, code, sizeof(code)))
				  : 0;

	hotspot_rule_fixed(rule, blob->frame_size + pushed);
}

struct stub_code {
	struct cfi_code code;
	struct vm_memory *memory;
};

static size_t read_stub(struct cfi_code *code, uint64_t address, uint8_t *out, size_t size)
{
	return vm_read_some(CONTAINER_OF(code, struct stub_code, code)->memory, address, out, size);
}

static void deduce_in_stub(struct hotspot_process *hotspot, const struct hotspot_blob *blob,
			   uint64_t pc, struct cfi_rule *rule)
{
	struct stub_code source = { { read_stub }, hotspot->jvm.memory };

	if (cfi_infer(&source.code, pc, rule) == CFI_INFERRED_NOTHING)
		hotspot_guess_pushed(rule, blob->frame_size, 0);
}

static enum rule_offer offer(struct rule_source *source, const struct cached_pc *where,
			     const struct registers *frame, unsigned attempt, struct cfi_rule *rule)
{
	struct hotspot_process *hotspot = process_at(source, where);
	uint64_t pc = frame->value[REG_PC];
	bool is_return = where->is_return;

	if (!hotspot_code_cache_holds(&hotspot->code, pc))
		return RULE_NOT_CLAIMED;

	const struct hotspot_blob *blob = hotspot_blob_find(&hotspot->code, pc);

	if (!blob)
		return RULE_NONE_LEFT;
	if (is_return && hotspot_is_return_barrier(hotspot, blob, pc)) {
		hotspot->return_barrier = pc;
		return guess_if(hotspot_guess_carrier(rule, attempt));
	}
	if (blob->code.kind == BLOB_INTERPRETER)
		return offer_interpreted(hotspot, frame, is_return, attempt, rule);
	if (blob->code.kind == BLOB_ADAPTER)
		return guess_if(hotspot_guess_entering(rule, hotspot->jvm.layout.release, frame,
						       false, attempt));
	if (attempt)
		return guess_if(hotspot_guess_pushed(rule, blob->frame_size, attempt - 1));
	if (is_return && blob->frame_size)
		find_waiting_rule(hotspot, blob, pc, rule);
	else if (pc == hotspot->call_stub_return)
		cfi_rule_init_frame_pointer(rule);
	else if (blob->code.kind == BLOB_METHOD)
		deduce_in_method(hotspot, blob, pc, rule);
	else
		deduce_in_stub(hotspot, blob, pc, rule);
	return is_return && blob->code.kind == BLOB_METHOD ? RULE_SURE : RULE_GUESSED;
}

/* Returns NULL unless a frame can return to `pc`. */
static struct hotspot_blob *find_returned_to(struct hotspot_process *hotspot, uint64_t pc)
{
	struct hotspot_blob *blob = hotspot_blob_find(&hotspot->code, pc);

	/* The interpreter calls by pushing an address and jumping. */
	if (!blob || blob->code.kind == BLOB_INTERPRETER || pc == hotspot->call_stub_return ||
	    hotspot_blob_is_deopt_handler(blob, pc) ||
	    hotspot_scopes_has_position(&blob->scopes, (uint32_t)(pc - blob->code.start)))
		return blob;
	return follows_call(hotspot, pc) || hotspot_is_return_barrier(hotspot, blob, pc) ? blob
											 : NULL;
}

/* A stack is full of old return addresses, but those seldom have another where it should be. */
static bool has_own_caller(struct hotspot_process *hotspot, const struct hotspot_blob *blob,
			   const struct registers *frame, struct cfi_memory *stack)
{
	struct registers caller;
	struct cfi_rule rule;
	uint64_t fp;

	if (blob->code.kind == BLOB_INTERPRETER) {
		if (!registers_get(frame, REG_FP, &fp) || fp <= frame->value[REG_SP])
			return false;
		hotspot_rule_interpreted(&rule);
	} else if (blob->code.kind == BLOB_METHOD && blob->level) {
		find_waiting_rule(hotspot, blob, frame->value[REG_PC], &rule);
	} else {
		return true;
	}
	return cfi_rule_apply(&rule, frame, stack, &caller) &&
	       find_returned_to(hotspot, caller.value[REG_PC]);
}

static enum answer is_caller(struct rule_source *source, uint64_t callee,
			     const struct cached_pc *where, const struct registers *guessed,
			     struct cfi_memory *stack)
{
	struct hotspot_process *hotspot = process_at(source, where);
	uint64_t pc = where->address + 1;

	/* Between such a stub and the carrier are frames that are half thawed, or long gone. */
	if (guessed && is_thawing(hotspot, hotspot_blob_find(&hotspot->code, callee), callee))
		return hotspot_is_carrier(hotspot, guessed, stack) ? ANSWER_YES : ANSWER_NO;
	/* The entry of a file is shared with other processes, so it must never get a blob. */
	if (where->is_in_module || !hotspot_code_cache_holds(&hotspot->code, pc)) {
		const struct hotspot_blob *called = hotspot_blob_find(&hotspot->code, callee);

		/* Native code enters Java only by way of a stub. */
		return called && called->code.kind != BLOB_STUBS ? ANSWER_NO : ANSWER_UNKNOWN;
	}

	/* A return address has its blob in the frame cache only if it has passed. */
	struct hotspot_blob *blob =
		hotspot_blob_recall(&hotspot->code, where) ?: find_returned_to(hotspot, pc);

	cached_pc_set_code(where, blob ? &blob->code : NULL);
	return blob && (!guessed || has_own_caller(hotspot, blob, guessed, stack)) ? ANSWER_YES
										   : ANSWER_NO;
}

const struct rule_source hotspot_rule_source = {
	.offer = offer,
	.is_caller = is_caller,
};
