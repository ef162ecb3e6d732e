/* Pieces of code that are the same in every program, and that no unwind table describes. */
#include "arch/arm64/decode.h"
#include "arch/infer.h"
#include "base/macros.h"

#define LONGEST 4
/* In a signal's frame, the registers follow a siginfo_t and the start of a ucontext_t. */
#define SIGNAL_REGISTERS 312

static void init_signal_rule(struct cfi_rule *rule)
{
	cfi_rule_init(rule, REG_SP, SIGNAL_REGISTERS);
	rule->is_signal_frame = true;
	for (unsigned number = 0; number < REGISTER_COUNT; number++)
		cfi_rule_set(rule, number, CFI_AT_OFFSET, (int32_t)number * WORD_SIZE);
}

static const struct fixed_code {
	void (*init_rule)(struct cfi_rule *rule);
	unsigned length;
	uint32_t words[LONGEST];
	uint32_t operands[LONGEST]; /* the bits that vary */
} pieces[] = {
	/* What a signal handler returns to: mov x8, SYS_rt_sigreturn; svc 0 */
	{ init_signal_rule, 2, { 0xd2801168, 0xd4000001 } },
	/* The linker's stub for a call to a library: adrp x16; ldr x17; add x16; br x17 */
	{ cfi_rule_init_entry,
	  4,
	  { 0x90000010, 0xf9400211, 0x91000210, 0xd61f0220 },
	  { 0x60ffffe0, 0x003ffc00, 0x003ffc00 } },
};

static bool has_word(const struct fixed_code *piece, unsigned index, uint32_t word)
{
	return (word & ~piece->operands[index]) == piece->words[index];
}

static bool starts_at(const struct fixed_code *piece, struct cfi_code *code, uint64_t address)
{
	uint8_t bytes[LONGEST * ARM64_INSTRUCTION_SIZE];
	struct cursor words = cursor_over(bytes, code->read(code, address, bytes, sizeof(bytes)));

	for (unsigned i = 0; i < piece->length; i++)
		if (!has_word(piece, i, cursor_u32(&words)))
			return false;
	return true;
}

bool cfi_find_fixed_rule(struct cfi_code *code, uint64_t pc, struct cfi_rule *rule)
{
	uint32_t word;

	if (code->read(code, pc, (uint8_t *)&word, sizeof(word)) != sizeof(word))
		return false;
	for (const struct fixed_code *piece = pieces; piece < pieces + ARRAY_SIZE(pieces); piece++)
		for (unsigned i = 0; i < piece->length; i++)
			if (has_word(piece, i, word) &&
			    starts_at(piece, code, pc - (uint64_t)i * ARM64_INSTRUCTION_SIZE)) {
				piece->init_rule(rule);
				return true;
			}
	return false;
}
