/*
 * Judges the rules that are inferred from a file's code by those in its .eh_frame, at every Nth
 * instruction and return address. Prints each wrong one, and then the totals.
 *
 * Usage: compare_inference named|stripped N FILE
 */
#include <capstone/capstone.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "arch/infer.h"
#include "base/cleanup.h"
#include "target/module.h"

struct subject {
	struct cfi_code code;
	struct cfi_surroundings surroundings;
	struct module *module;
	bool is_named;
	uint64_t stride;
	struct cfi_fde function;
};

struct tally {
	uint64_t seen, right, unknown, wrong;
};

static size_t read_code(struct cfi_code *code, uint64_t address, uint8_t *out, size_t size)
{
	const struct subject *subject = CONTAINER_OF(code, struct subject, code);

	if (subject->is_named && address >= subject->function.start &&
	    address < subject->function.end)
		size = MIN(size, subject->function.end - address);
	return module_read(subject->module, address, out, size);
}

static bool find_no_rule(struct cfi_code *code, uint64_t address, struct cfi_rule *rule)
{
	return false;
}

/* Where a rule that has one base register finds a register of the caller; 0 for in place. */
static int32_t slot_of(const struct cfi_rule *rule, unsigned number)
{
	const struct cfi_location *location = &rule->registers[number];

	if (location->kind == CFI_AT_REGISTER)
		return location->offset - rule->cfa.offset;
	return location->kind == CFI_AT_OFFSET ? location->offset : 0;
}

/* A file may go on saying that a register is saved after it has been restored. */
static bool agrees(const struct cfi_rule *rule, const struct cfi_rule *truth, unsigned number)
{
	return !slot_of(rule, number) || slot_of(rule, number) == slot_of(truth, number);
}

static void judge(struct subject *subject, uint64_t pc, bool is_return, struct tally *tally)
{
	struct cfi_rule truth, rule;
	uint64_t row_end;

	subject->surroundings = (struct cfi_surroundings){
		.is_return = is_return,
		.is_in_file = true,
		.entry = subject->is_named ? subject->function.start : 0,
		.find_rule = find_no_rule,
	};
	if (tally->seen++ % subject->stride ||
	    !cfi_program_run(&subject->function, pc - is_return, &truth, &row_end) ||
	    truth.cfa.kind != CFI_IS_REGISTER || truth.cfa.base != REG_SP ||
	    cfi_rule_is_root(&truth))
		return;

	enum cfi_inference trust = cfi_infer(&subject->code, pc, &rule);

	/* The file does not say where the frame pointer points, unless its own rule uses that. */
	if (trust == CFI_INFERRED_NOTHING || rule.cfa.base != REG_SP || rule.is_cfa_lower_bound) {
		tally->unknown++;
	} else if (rule.cfa.offset == truth.cfa.offset && agrees(&rule, &truth, REG_PC) &&
		   agrees(&rule, &truth, REG_FP)) {
		tally->right++;
	} else {
		tally->wrong++;
		printf("%#" PRIx64 ": the CFA is at %d, not %d\n", pc, truth.cfa.offset,
		       rule.cfa.offset);
	}
}

static void print_tally(const char *what, const struct tally *tally)
{
	printf("%s: %" PRIu64 " right, %" PRIu64 " unknown, %" PRIu64 " wrong\n", what,
	       tally->right, tally->unknown, tally->wrong);
}

/* Padding has rules too, but never runs. */
static bool is_padding(const cs_insn *instruction)
{
	return !strcmp(instruction->mnemonic, "nop") || !strcmp(instruction->mnemonic, "int3");
}

/* Capstone 4 has no group for arm64's calls. */
static bool is_call(const cs_insn *instruction)
{
	const char *name = instruction->mnemonic;

	return !strcmp(name, "call") || !strcmp(name, "bl") || !strcmp(name, "blr");
}

static void judge_function(struct subject *subject, csh disassembler, struct tally tallies[2])
{
	size_t size = subject->function.end - subject->function.start;
	AUTO_FREE uint8_t *bytes = alloc_zeroed(size, 1);
	const uint8_t *at = bytes;
	uint64_t pc = subject->function.start;
	cs_insn *instruction = cs_malloc(disassembler);

	size = module_read(subject->module, pc, bytes, size);
	while (cs_disasm_iter(disassembler, &at, &size, &pc, instruction)) {
		if (!is_padding(instruction))
			judge(subject, instruction->address, false, &tallies[0]);
		if (is_call(instruction))
			judge(subject, pc, true, &tallies[1]);
	}
	cs_free(instruction, 1);
}

int main(int argc, char **argv)
{
	struct block_cache blocks = { 0 };
	struct module_cache cache = { .blocks = &blocks };
	struct subject subject = { .code = { read_code, &subject.surroundings } };
	struct tally tallies[2] = { 0 };
	uint64_t offset = 0;
	csh disassembler;

	if (argc != 4 || !(subject.stride = strtoull(argv[2], NULL, 10)) ||
	    !(subject.module = module_open(&cache, open(argv[3], O_RDONLY), "")))
		errx(2, "usage: compare_inference named|stripped N FILE");
	if (cs_open(ARCH_CAPSTONE_ARCH, ARCH_CAPSTONE_MODE, &disassembler))
		errx(1, "cannot start the disassembler");
	subject.is_named = !strcmp(argv[1], "named");

	for (enum cfi_entry entry;
	     (entry = cfi_entry_read(&subject.module->eh_frame.frames, &offset,
				     &subject.function)) != CFI_ENTRY_END;)
		if (entry == CFI_ENTRY_FDE)
			judge_function(&subject, disassembler, tallies);
	print_tally("instructions", &tallies[0]);
	print_tally("return addresses", &tallies[1]);
	cs_close(&disassembler);
	cfi_fde_deinit(&subject.function);
	module_release(subject.module);
	module_cache_deinit(&cache);
	block_cache_deinit(&blocks);
	return 0;
}
