#include "arch/x86_64/decode.h"

/*
 * What follows each opcode, sixteen to a row:
 *   .  nothing          m  ModRM            x  invalid, or handled before the table
 *   b  8-bit value      B  ModRM and b      w  16-bit value
 *   z  16 or 32 bits    Z  ModRM and z      d  32-bit value
 *   v  z, or 64 bits    q  64-bit address   e  w and b    p  it is a prefix
 *   t  ModRM, and b if it is TEST           T  ModRM, and z if it is TEST
 */
static const char plain_forms[] = "mmmmbzxxmmmmbzxx"
				  "mmmmbzxxmmmmbzxx"
				  "mmmmbzpxmmmmbzpx"
				  "mmmmbzpxmmmmbzpx"
				  "xxxxxxxxxxxxxxxx"
				  "................"
				  "xxxmppppzZbB...."
				  "bbbbbbbbbbbbbbbb"
				  "BZxBmmmmmmmmmmmm"
				  "..........x....."
				  "qqqq....bz......"
				  "bbbbbbbbvvvvvvvv"
				  "BBw.xxBZe.w..bx."
				  "mmmmxxx.mmmmmmmm"
				  "bbbbbbbbddxb...."
				  "p.pp..tT......mm";

static const char escaped_forms[] = "mmmmx.....x.xm.x"
				    "mmmmmmmmmmmmmmmm"
				    "mmmmxxxxmmmmmmmm"
				    "......x.xxxxxxxx"
				    "mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmm"
				    "BBBBmmm.mmmmmmmm"
				    "dddddddddddddddd"
				    "mmmmmmmmmmmmmmmm"
				    "...mBmxx...mBmmm"
				    "mmmmmmmmmmBmmmmm"
				    "mmBmBBBm........"
				    "mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmm";

#define REX_B 1
#define REX_X 2
#define REX_R 4
#define REX_W 8

/* Reads the prefixes and the opcode, and returns the REX bits. */
static uint8_t read_opcode(struct cursor *code, struct x86_instruction *instruction)
{
	uint8_t byte = cursor_u8(code), rex = 0;

	for (; plain_forms[byte] == 'p'; byte = cursor_u8(code))
		instruction->is_narrow |= byte == 0x66;
	if ((byte & 0xf0) == 0x40) {
		rex = byte;
		byte = cursor_u8(code);
	}
	if (byte == 0xc5) {
		instruction->is_vector = true;
		instruction->map = X86_MAP_0F;
		rex = cursor_u8(code) & 0x80 ? 0 : REX_R;
		byte = cursor_u8(code);
	} else if (byte == 0xc4 || byte == 0x62) {
		uint8_t payload = cursor_u8(code);

		instruction->is_vector = true;
		instruction->map = payload & 7;
		rex = (uint8_t)~payload >> 5;
		cursor_take(code, byte == 0x62 ? 2 : 1);
		byte = cursor_u8(code);
	} else if (byte == 0x0f) {
		instruction->map = X86_MAP_0F;
		byte = cursor_u8(code);
		if (byte == 0x38 || byte == 0x3a) {
			instruction->map = byte == 0x38 ? X86_MAP_0F38 : X86_MAP_0F3A;
			byte = cursor_u8(code);
		}
	}
	instruction->opcode = byte;
	return rex;
}

static void read_modrm(struct cursor *code, uint8_t rex, struct x86_instruction *instruction)
{
	uint8_t modrm = cursor_u8(code), mode = modrm >> 6, rm = modrm & 7;
	bool indexed = false;

	instruction->reg = (modrm >> 3 & 7) | (rex & REX_R ? 8 : 0);
	if (mode == 3) {
		instruction->direct = rm | (rex & REX_B ? 8 : 0);
		return;
	}
	instruction->is_relative = mode == 0 && rm == X86_RBP;
	if (rm == X86_RSP) {
		uint8_t sib = cursor_u8(code);

		indexed = (sib >> 3 & 7) != X86_RSP || (rex & REX_X);
		rm = sib & 7;
	}

	bool has_base = mode != 0 || rm != X86_RBP;

	if (has_base && !indexed)
		instruction->base = rm | (rex & REX_B ? 8 : 0);
	if (mode || !has_base)
		instruction->displacement = (int32_t)cursor_signed(code, mode == 1 ? 1 : 4);
}

static char form_of(const struct x86_instruction *instruction)
{
	switch (instruction->map) {
	case X86_MAP_PLAIN:
		return instruction->is_vector ? 'x' : plain_forms[instruction->opcode];
	case X86_MAP_0F:
		return escaped_forms[instruction->opcode];
	case X86_MAP_0F3A:
		return 'B';
	default:
		return 'm';
	}
}

static size_t immediate_size(char form, const struct x86_instruction *instruction)
{
	size_t operand = instruction->is_narrow && !instruction->is_wide ? 2 : 4;
	bool is_test = (instruction->reg & 7) < 2;

	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
	case 'e':
		return 2;
	case 'z':
	case 'Z':
		return operand;
	case 'd':
		return 4;
	case 'v':
		return instruction->is_wide ? 8 : operand;
	case 'q':
		return 8;
	case 't':
		return is_test;
	case 'T':
		return is_test ? operand : 0;
	default:
		return 0;
	}
}

bool x86_decode(struct cursor code, struct x86_instruction *instruction)
{
	const uint8_t *start = code.at;

	if (cursor_left(&code) > X86_LONGEST)
		code.end = start + X86_LONGEST;
	*instruction = (struct x86_instruction){ .direct = X86_NONE, .base = X86_NONE };

	uint8_t rex = read_opcode(&code, instruction);
	char form = form_of(instruction);

	instruction->has_rex = rex != 0;
	instruction->is_wide = rex & REX_W;
	instruction->reg = (instruction->opcode & 7) | (rex & REX_B ? 8 : 0);
	if (form == 'm' || form == 'B' || form == 'Z' || form == 't' || form == 'T')
		read_modrm(&code, rex, instruction);

	size_t size = immediate_size(form, instruction);

	if (size)
		instruction->immediate = cursor_signed(&code, size);
	if (form == 'e')
		cursor_u8(&code);
	instruction->length = (uint8_t)(code.at - start);
	return form != 'x' && form != 'p' && !code.failed;
}
