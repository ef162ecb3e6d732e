/* The groups, and the names of their fields, are those of Arm's architecture manual. */
#include "arch/arm64/decode.h"

static uint32_t field(uint32_t word, unsigned high, unsigned low)
{
	return word >> low & ((2U << (high - low)) - 1);
}

static int64_t signed_field(uint32_t word, unsigned high, unsigned low)
{
	return (int32_t)(word << (31 - high)) >> (31 - high + low);
}

static bool bit(uint32_t word, unsigned number)
{
	return word >> number & 1;
}

/* Number 31 is the stack pointer in some places, and the zero register in the rest. */
static uint8_t register_at(uint32_t word, unsigned low, bool may_be_sp)
{
	uint8_t number = (uint8_t)field(word, low + 4, low);

	return number == REG_SP && !may_be_sp ? ARM64_NONE : number;
}

static void clobber(struct arm64_instruction *out, uint8_t number)
{
	if (number != ARM64_NONE)
		out->clobbered |= REGISTER_BIT(number);
}

/* The result of an operation on 32 bits is no address. */
static void compute(struct arm64_instruction *out, enum arm64_operation operation, uint8_t result,
		    bool is_wide)
{
	if (!is_wide) {
		clobber(out, result);
	} else if (result != ARM64_NONE) {
		out->operation = operation;
		out->first = result;
	}
}

static void decode_move_wide(uint32_t word, struct arm64_instruction *out)
{
	enum {
		MOVN = 0,
		MOVK = 3
	};
	unsigned opc = field(word, 30, 29);
	uint64_t value = field(word, 20, 5);

	out->shift = (uint8_t)(16 * field(word, 22, 21));
	if (opc != MOVK)
		value = opc == MOVN ? ~(value << out->shift) : value << out->shift;
	out->immediate = (int64_t)(bit(word, 31) ? value : (uint32_t)value);
	compute(out, opc == MOVK ? ARM64_INSERT : ARM64_CONSTANT, register_at(word, 0, false),
		true);
}

static void decode_with_immediate(uint32_t word, struct arm64_instruction *out)
{
	switch (field(word, 25, 23)) {
	case 0 ... 1: /* adr, adrp */
		out->shift = bit(word, 31) ? 12 : 0;
		out->immediate =
			(signed_field(word, 23, 5) * 4 + field(word, 30, 29)) * (1 << out->shift);
		compute(out, ARM64_ADDRESS, register_at(word, 0, false), true);
		break;
	case 2: /* add, sub */
		out->base = register_at(word, 5, true);
		out->immediate = (int64_t)field(word, 21, 10) * (bit(word, 22) ? 4096 : 1) *
				 (bit(word, 30) ? -1 : 1);
		compute(out, ARM64_ADD, register_at(word, 0, !bit(word, 29)), bit(word, 31));
		break;
	case 3 ... 4: /* with tags; logical */
		clobber(out, register_at(word, 0, field(word, 30, 29) != 3));
		break;
	case 5:
		decode_move_wide(word, out);
		break;
	default:
		clobber(out, register_at(word, 0, false));
	}
}

static void decode_with_registers(uint32_t word, struct arm64_instruction *out)
{
	bool is_sum = field(word, 28, 24) == 0x0b, is_extended = is_sum && bit(word, 21);
	uint8_t result = register_at(word, 0, is_extended && !bit(word, 29));

	if ((word & 0xffe0ffe0) == 0xaa0003e0) { /* mov */
		out->base = register_at(word, 16, false);
		compute(out, out->base == ARM64_NONE ? ARM64_CONSTANT : ARM64_ADD, result, true);
	} else if (is_extended && field(word, 14, 13) == 3) { /* by all 64 bits */
		out->base = register_at(word, 5, true);
		out->second = register_at(word, 16, false);
		out->immediate = (bit(word, 30) ? -1 : 1) * (1L << field(word, 12, 10));
		compute(out, ARM64_ADD_REGISTER, result, bit(word, 31));
	} else if (field(word, 28, 21) != 0xd2) { /* a conditional comparison has no result */
		clobber(out, result);
	}
}

static void branch(struct arm64_instruction *out, enum arm64_operation operation, int64_t words)
{
	out->operation = operation;
	out->immediate = words * ARM64_INSTRUCTION_SIZE;
}

static void decode_branch_to_register(uint32_t word, struct arm64_instruction *out)
{
	static const enum arm64_operation operations[] = { ARM64_JUMP, ARM64_CALL, ARM64_RETURN,
							   ARM64_TRAP };

	out->operation = operations[field(word, 22, 21)];
	/* retaa and retab name no register. */
	out->base = field(word, 9, 5) == 31 ? REG_LR : register_at(word, 5, false);
}

/* The hints that sign and check a return address leave it the same address. */
static void decode_branch_or_system(uint32_t word, struct arm64_instruction *out)
{
	if (field(word, 30, 26) == 0x05) /* b, bl */
		branch(out, bit(word, 31) ? ARM64_CALL : ARM64_JUMP, signed_field(word, 25, 0));
	else if (field(word, 30, 25) == 0x1a || field(word, 31, 24) == 0x54) /* cbz, b.cond */
		branch(out, ARM64_BRANCH, signed_field(word, 23, 5));
	else if (field(word, 30, 25) == 0x1b) /* tbz */
		branch(out, ARM64_BRANCH, signed_field(word, 18, 5));
	else if (field(word, 31, 25) == 0x6b)
		decode_branch_to_register(word, out);
	else if ((word & 0xffe0001f) == 0xd4000001) /* svc */
		clobber(out, 0);
	else if (field(word, 31, 22) != 0x354)
		out->operation = ARM64_TRAP;
	else if (bit(word, 21)) /* mrs */
		clobber(out, register_at(word, 0, false));
}

enum indexing {
	INDEX_AFTER = 1,
	INDEX_BEFORE = 3,
};

static void set_offset(struct arm64_instruction *out, int64_t offset, unsigned indexing)
{
	out->immediate = indexing == INDEX_AFTER ? 0 : offset;
	if (indexing == INDEX_AFTER || indexing == INDEX_BEFORE)
		out->writeback = (int32_t)offset;
}

/* Only whole words are followed through memory. */
static void transfer(struct arm64_instruction *out, bool is_load, bool is_word, uint8_t first,
		     uint8_t second)
{
	if (is_word) {
		out->operation = is_load ? ARM64_LOAD : ARM64_STORE;
		out->first = first;
		out->second = second;
	} else if (is_load) {
		clobber(out, first);
		clobber(out, second);
	}
}

static void decode_pair(uint32_t word, struct arm64_instruction *out)
{
	unsigned opc = field(word, 31, 30);
	bool is_vector = bit(word, 26);

	set_offset(out, signed_field(word, 21, 15) * (4 << (is_vector ? opc : opc / 2)),
		   field(word, 24, 23));
	if (!is_vector)
		transfer(out, bit(word, 22), opc == 2, register_at(word, 0, false),
			 register_at(word, 10, false));
}

static void decode_single(uint32_t word, struct arm64_instruction *out)
{
	unsigned size = field(word, 31, 30), opc = field(word, 23, 22);
	bool has_offset = bit(word, 24) || !bit(word, 21);
	bool is_atomic = !has_offset && field(word, 11, 10) != 2;
	bool is_prefetch = size == 3 && opc == 2 && !is_atomic;

	if (bit(word, 24))
		set_offset(out, field(word, 21, 10) << size, 0);
	else if (has_offset)
		set_offset(out, signed_field(word, 20, 12), field(word, 11, 10));
	if (!bit(word, 26) && !is_prefetch)
		transfer(out, opc || is_atomic, size == 3 && has_offset,
			 register_at(word, 0, false), ARM64_NONE);
}

static void decode_load_or_store(uint32_t word, struct arm64_instruction *out)
{
	out->base = register_at(word, 5, true);
	switch (field(word, 29, 28)) {
	case 0: /* exclusive, or of vector structures */
		if (!bit(word, 26)) {
			clobber(out, register_at(word, 16, false));
			transfer(out, bit(word, 22), false, register_at(word, 0, false),
				 ARM64_NONE);
		} else if (bit(word, 23)) {
			clobber(out, out->base);
		}
		break;
	case 1: /* of a literal, or ordered */
		if (!bit(word, 26) && (!bit(word, 24) || field(word, 23, 22)))
			clobber(out, register_at(word, 0, false));
		break;
	case 2:
		decode_pair(word, out);
		break;
	default:
		decode_single(word, out);
	}
}

struct arm64_instruction arm64_decode(uint32_t word)
{
	struct arm64_instruction out = { .first = ARM64_NONE,
					 .second = ARM64_NONE,
					 .base = ARM64_NONE };
	unsigned group = field(word, 28, 25);

	if (group >> 1 == 4)
		decode_with_immediate(word, &out);
	else if (group >> 1 == 5)
		decode_branch_or_system(word, &out);
	else if ((group & 5) == 4)
		decode_load_or_store(word, &out);
	else if ((group & 7) == 5)
		decode_with_registers(word, &out);
	else if ((word & 0xffa0f800) == 0x04205000) /* addvl and addpl size scalable frames */
		clobber(&out, register_at(word, 0, true));
	else if (!group && !bit(word, 31)) /* udf, which padding is too */
		out.operation = ARM64_TRAP;
	return out;
}
