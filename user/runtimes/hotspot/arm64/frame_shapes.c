#include "runtimes/hotspot/frame_shapes.h"

#include "arch/arm64/decode.h"
#include "base/macros.h"
#include "runtimes/hotspot/arm64/cfa.h"

#define REG_METHOD 12
#define REG_EXPRESSION_SP 20
#define REG_BYTECODE 22
/* The part of an interpreted frame that lies below its record, whatever the method. */
#define FIXED_PART 80
#define LEAVING_STEPS 4
#define MOST_PUSHES 16
#define STACK_ALIGNMENT 16

const struct hotspot_interpreter hotspot_interpreter = { REG_METHOD, REG_BYTECODE, -9 * WORD_SIZE };

void hotspot_rule_fixed(struct cfi_rule *rule, uint32_t size)
{
	cfi_rule_init(rule, REG_SP, (int32_t)size);
	cfi_rule_set(rule, REG_FP, CFI_AT_OFFSET, -FRAME_RECORD_SIZE);
}

/* For code that has not yet saved its record, or has restored it. */
static void init_recordless(struct cfi_rule *rule, int64_t size)
{
	cfi_rule_init_entry(rule);
	rule->cfa.offset = (int32_t)size;
}

static void set_cfa_expression(struct cfi_rule *rule, const uint8_t *ops, size_t size)
{
	rule->cfa = (struct cfi_location){ .kind = CFI_IS_EXPRESSION, .size = (uint16_t)size };
	memcpy(rule->expressions, ops, size);
}

/* The CFA is the caller's stack pointer in `sender`, unless that is below this frame's. */
static void set_cfa_to_sender(struct cfi_rule *rule, unsigned sender, unsigned base, uint8_t offset)
{
	const uint8_t ops[] = { DW_OP_breg0 + sender, 0, DW_OP_breg0 + base, offset, OPS_HIGHER };

	set_cfa_expression(rule, ops, sizeof(ops));
}

void hotspot_rule_interpreted(struct cfi_rule *rule)
{
	static const uint8_t ops[] = { OPS_INTERPRETED_CFA };

	*rule = (struct cfi_rule){ 0 };
	set_cfa_expression(rule, ops, sizeof(ops));
	cfi_rule_set_relative(rule, REG_FP, CFI_AT_REGISTER, REG_FP, 0);
	cfi_rule_set_relative(rule, REG_PC, CFI_AT_REGISTER, REG_FP, WORD_SIZE);
}

static int64_t bytes_freed(const struct arm64_instruction *in)
{
	if (in->base != REG_SP)
		return 0;
	return in->operation == ARM64_ADD && in->first == REG_SP ? in->immediate : in->writeback;
}

static bool moves_record_on_stack(const struct arm64_instruction *in, enum arm64_operation how)
{
	return in->operation == how && in->base == REG_SP && arm64_moves_record(in);
}

static int64_t record_end(const struct arm64_instruction *move)
{
	return move->immediate + FRAME_RECORD_SIZE;
}

/* Follows the code to where it saves or restores its record, or can be followed no further. */
void hotspot_rule_interrupted(struct cfi_rule *rule, struct cursor code, uint32_t frame_size,
			      uint32_t prologue_left)
{
	const uint8_t *start = code.at;
	int64_t freed = 0, pushed = 0; /* on top of a complete frame; less than 0 in a prologue */

	for (;;) {
		bool is_in_prologue = (size_t)(code.at - start) < prologue_left;
		struct arm64_instruction in = arm64_take(&code);

		if (moves_record_on_stack(&in, ARM64_LOAD))
			return hotspot_rule_fixed(rule, (uint32_t)(freed + record_end(&in)));
		if (is_in_prologue && moves_record_on_stack(&in, ARM64_STORE))
			return init_recordless(rule, freed + record_end(&in));
		/* A jump from a prologue is a failed class check, and from an epilogue, a throw. */
		if (in.operation == ARM64_RETURN ||
		    (in.operation == ARM64_JUMP && (is_in_prologue || freed == frame_size)))
			return init_recordless(rule, freed);
		if (in.operation >= ARM64_CALL)
			return hotspot_rule_fixed(rule, (uint32_t)(frame_size + pushed));
		freed += bytes_freed(&in);
		pushed = is_in_prologue ? freed : MAX(pushed, freed);
	}
}

uint32_t hotspot_count_popped(struct cursor code)
{
	int64_t freed = 0, popped = 0;

	for (struct arm64_instruction in = arm64_take(&code), next; in.operation < ARM64_CALL;
	     in = next) {
		next = arm64_take(&code);
		/* A large frame's epilogue frees the frame, and then pops the record. */
		if (moves_record_on_stack(&in, ARM64_LOAD) ||
		    (moves_record_on_stack(&next, ARM64_LOAD) && next.writeback))
			break;
		freed += bytes_freed(&in);
		popped = MAX(popped, freed);
	}
	return (uint32_t)popped;
}

uint32_t hotspot_find_frame_record(struct cursor routine)
{
	for (const uint8_t *start = routine.at; cursor_left(&routine);) {
		struct arm64_instruction in = arm64_take(&routine);

		if (in.operation == ARM64_ADD && in.first == REG_FP && in.base == REG_SP &&
		    in.immediate > 0)
			return (uint32_t)(routine.at - start);
	}
	return 0;
}

/* What follows the popping of the record: round the caller's stack pointer down, and return. */
bool hotspot_rule_leaving(struct cfi_rule *rule, struct cursor code)
{
	bool will_set_sp = false;

	for (unsigned steps = 0; steps < LEAVING_STEPS; steps++) {
		struct arm64_instruction in = arm64_take(&code);

		if (in.operation == ARM64_RETURN) {
			cfi_rule_init_entry(rule);
			if (will_set_sp)
				set_cfa_to_sender(rule, REG_EXPRESSION_SP, REG_SP, 0);
			return true;
		}
		if (in.operation != ARM64_OTHER || in.clobbered & ~REGISTER_BIT(REG_SP))
			break;
		will_set_sp |= in.clobbered != 0;
	}
	return false;
}

/* The JVM's own routines put their record at the top of the frame. */
static void init_stub_rule(struct cfi_rule *rule)
{
	cfi_rule_init_frame_pointer(rule);
	rule->is_cfa_lower_bound = false;
}

bool hotspot_guess_entering(struct cfi_rule *rule, unsigned release, const struct registers *frame,
			    bool has_record, unsigned attempt)
{
	unsigned sender = release < 20 ? 13 : 19;

	if (has_record) {
		/* The caller's stack pointer is stored just after the record is made. */
		bool is_new = frame->value[REG_FP] - frame->value[REG_SP] <= FIXED_PART;

		hotspot_rule_interpreted(rule);
		if (is_new && !attempt)
			set_cfa_to_sender(rule, sender, REG_FP, FRAME_RECORD_SIZE);
		return attempt <= is_new;
	}
	cfi_rule_init_entry(rule);
	if (attempt == 0)
		set_cfa_to_sender(rule, sender, REG_SP, 0);
	/* An adapter makes a record while it calls into the JVM. */
	if (attempt == 2)
		init_stub_rule(rule);
	return attempt <= 2;
}

bool hotspot_guess_pushed(struct cfi_rule *rule, uint32_t frame_size, unsigned attempt)
{
	if (attempt == 0 && frame_size)
		hotspot_rule_fixed(rule, frame_size);
	else if (attempt <= 1)
		cfi_rule_init_entry(rule);
	else if (attempt == 2)
		init_stub_rule(rule);
	else
		hotspot_rule_fixed(rule, frame_size + (attempt - 2) * STACK_ALIGNMENT);
	return attempt <= 2 + MOST_PUSHES;
}

/* `ldr wzr, [...]`, which reads a page that the JVM protects when it wants threads to stop. */
bool hotspot_is_poll(struct cursor code)
{
	return (cursor_u32(&code) & 0xfffffc1f) == 0xb940001f;
}
