/* Short rules give what the rules that they stand for give, alone and in a walk. */
#include "pipeline_rig.h"
#include "unwind/rule_source.h"

/* One that a physical frame does not keep. */
#define OTHER                                                                \
	register_mask_first(REGISTERS_CALLEE_SAVED & ~REGISTER_BIT(REG_FP) & \
			    ~REGISTER_BIT(REG_VM_STATE))
#define DEPTH 5

static bool read_anything(struct cfi_memory *memory, uint64_t address, uint64_t *value)
{
	*value = address * 0x9e3779b97f4a7c15;
	return true;
}

static struct cfi_location random_location(uint64_t *seed)
{
	const unsigned bases[] = { REG_SP, REG_FP, REG_SP, REG_FP, REG_VM_STATE, OTHER };
	const int32_t far[] = { INT16_MIN, INT16_MAX + 1, INT16_MIN - 8, 1 << 16, 1 << 30 };

	return (struct cfi_location){
		.kind = (uint8_t)random_below(seed, CFI_AT_REGISTER + 1),
		.base = (uint8_t)bases[random_below(seed, ARRAY_SIZE(bases))],
		.offset = random_below(seed, 8) ? WORD_SIZE * ((int32_t)random_below(seed, 9) - 4)
						: far[random_below(seed, ARRAY_SIZE(far))],
	};
}

static struct cfi_rule random_rule(uint64_t *seed)
{
	const unsigned numbers[] = { REG_PC, REG_FP, REG_VM_STATE, OTHER, REG_SP };
	struct cfi_rule rule = { .cfa = random_location(seed) };

	for (size_t i = 0; i < ARRAY_SIZE(numbers) - !!random_below(seed, 8); i++) {
		struct cfi_location at = random_location(seed);

		if (at.kind != CFI_UNSPECIFIED)
			cfi_rule_set_relative(&rule, numbers[i], at.kind, at.base, at.offset);
	}
	return rule;
}

static uint64_t value_of(const struct registers *registers, unsigned number)
{
	uint64_t value;

	return registers_get(registers, number, &value) ? value : 0;
}

TEST(a_short_rule_gives_what_its_rule_gives)
{
	struct cfi_memory memory = { .read_word = read_anything };
	size_t short_ones = 0, with_cfa_read = 0;
	uint64_t seed = 1;

	for (int round = 0; round < 200000; round++) {
		struct cfi_rule rule = random_rule(&seed);
		struct short_rule brief = short_rule_of(&rule);
		struct registers callee = { .known = REGISTERS_ALL }, caller;

		if (!brief.pc)
			continue;
		for (size_t i = 0; i < REGISTER_COUNT; i++)
			callee.value[i] = random_below(&seed, 1ULL << 40);

		struct short_registers frame = { 0, callee.value[REG_SP], callee.value[REG_FP],
						 callee.value[REG_VM_STATE] };

		assert_true(cfi_rule_apply(&rule, &callee, &memory, &caller));
		assert_true(short_rule_apply(brief, &memory, &frame));
		assert_int_equal(frame.pc, value_of(&caller, REG_PC));
		assert_int_equal(frame.sp, value_of(&caller, REG_SP));
		assert_int_equal(frame.fp, value_of(&caller, REG_FP));
		assert_int_equal(frame.vm_register, value_of(&caller, REG_VM_STATE));
		short_ones++;
		with_cfa_read += brief.is_cfa_read;
	}
	assert_true(short_ones > 1000 && with_cfa_read > 100);
}

/* It has a rule for each of replay_sample()'s functions but the outermost. */
struct scripted_rules {
	struct rule_source source;
	struct cfi_rule rules[DEPTH - 1];
	size_t offers[DEPTH];
};

static enum rule_offer offer(struct rule_source *source, const struct cached_pc *where,
			     const struct registers *frame, unsigned attempt, struct cfi_rule *rule)
{
	struct scripted_rules *script = CONTAINER_OF(source, struct scripted_rules, source);
	size_t function = (frame->value[REG_PC] - CODE) / CODE_SIZE;

	if (function == DEPTH - 1)
		return RULE_NOT_CLAIMED;
	script->offers[function]++;
	*rule = script->rules[function];
	return attempt ? RULE_NONE_LEFT : RULE_SURE;
}

static enum answer is_caller(struct rule_source *source, uint64_t callee,
			     const struct cached_pc *where, const struct registers *guessed,
			     struct cfi_memory *stack)
{
	return ANSWER_YES;
}

static struct scripted_rules plain_rules(void)
{
	struct scripted_rules script = { { offer, is_caller } };

	for (size_t i = 0; i < DEPTH - 1; i++) {
		script.rules[i].cfa =
			(struct cfi_location){ CFI_IS_REGISTER, REG_SP, .offset = FRAME_SIZE };
		cfi_rule_set(&script.rules[i], REG_PC, CFI_AT_OFFSET, -WORD_SIZE);
	}
	return script;
}

/* The second finds the short rules that the first has left. */
static void assert_whole_twice(struct scripted_rules *script)
{
	RIG(rig, NULL);

	add_dump(&rig, &(struct builder){ 0 });
	rig.processes[0]->rule_source = &script->source;
	for (uint32_t i = 0; i < 2; i++) {
		struct sample *sample = replay_sample(rig.pids[0], at(&rig, 1000 + i), DEPTH, 0);

		sample->tid += i;
		sample->registers[REG_FP] = 0;
		sample->registers[OTHER] = STACK + 3 * FRAME_SIZE;
	}
	run_until(&rig, 3000);
	assert_int_equal(rig.arrivals.count, 2);
	for (size_t i = 0; i < 2; i++)
		assert_string_equal(rig.arrivals.items[i].stack,
				    "target;[unknown];[unknown];root;middle;leaf");
}

TEST(a_known_return_address_needs_no_rule)
{
	struct scripted_rules script = plain_rules();

	assert_whole_twice(&script);
	assert_int_equal(script.offers[0], 2);
	assert_int_equal(script.offers[3], 1);
}

TEST(a_rule_may_need_a_register_that_a_short_one_lost)
{
	struct scripted_rules script = plain_rules();

	script.rules[3].cfa.base = (uint8_t)OTHER;
	assert_whole_twice(&script);
}

TEST(a_frame_pointer_may_be_kept_in_a_register_that_a_short_rule_lost)
{
	struct scripted_rules script = plain_rules();

	cfi_rule_set_relative(&script.rules[2], REG_FP, CFI_IS_REGISTER, OTHER, 0);
	script.rules[3].cfa.base = REG_FP;
	assert_whole_twice(&script);
}

RUN(T(a_short_rule_gives_what_its_rule_gives), REPLAY(a_known_return_address_needs_no_rule),
    REPLAY(a_rule_may_need_a_register_that_a_short_one_lost),
    REPLAY(a_frame_pointer_may_be_kept_in_a_register_that_a_short_rule_lost))
