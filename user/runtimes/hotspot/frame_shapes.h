/*
 * The shapes of HotSpot's frames, for a reader that is outside the JVM.
 *
 * Compiled code uses the frame pointer as an ordinary register, and has frames of a fixed size.
 * The interpreter keeps a frame record, with the method and the bytecode pointer below it.
 */
#pragma once

#include "arch/cfi_rule.h"
#include "base/cursor.h"

/* How much code, from its pc on, tells the state of an interrupted frame. */
#define HOTSPOT_CODE_WINDOW 128

/* Where an interpreted frame has its caller's stack pointer and its method, from its own. */
#define HOTSPOT_SENDER_SLOT (-WORD_SIZE)
#define HOTSPOT_METHOD_SLOT (-3 * WORD_SIZE)

extern const struct hotspot_interpreter {
	unsigned method_register; /* as it enters one */
	unsigned bytecode_register;
	int bytecode_slot; /* after JDK 8 */
} hotspot_interpreter;

static inline int hotspot_bytecode_slot(unsigned release)
{
	return release == 8 ? -7 * WORD_SIZE : hotspot_interpreter.bytecode_slot;
}

/* For a complete frame. `size` is in bytes, with the return address. */
void hotspot_rule_fixed(struct cfi_rule *rule, uint32_t size);
void hotspot_rule_interpreted(struct cfi_rule *rule);

/*
 * For compiled code that was interrupted where `code` starts. Its prologue ends `prologue_left`
 * bytes further on.
 */
void hotspot_rule_interrupted(struct cfi_rule *rule, struct cursor code, uint32_t frame_size,
			      uint32_t prologue_left);

/* How many bytes a call that returns to `code` has had pushed for it, beyond its frame. */
uint32_t hotspot_count_popped(struct cursor code);

/* The offset in one of the interpreter's entry routines at which it has a frame record; or 0. */
uint32_t hotspot_find_frame_record(struct cursor routine);

/* Fails unless the interpreter, about to run `code`, has taken down its frame to return. */
bool hotspot_rule_leaving(struct cfi_rule *rule, struct cursor code);

/* These two list the possible rules, the likeliest first, and fail after the last. */

/* For an entry routine of the interpreter, or an adapter, either of which moves the arguments. */
bool hotspot_guess_entering(struct cfi_rule *rule, unsigned release, const struct registers *frame,
			    bool has_record, unsigned attempt);

/* For code that may have pushed a few words on top of `frame_size` bytes, which may be 0. */
bool hotspot_guess_pushed(struct cfi_rule *rule, uint32_t frame_size, unsigned attempt);

/* Whether `code` starts with a safepoint poll. */
bool hotspot_is_poll(struct cursor code);
