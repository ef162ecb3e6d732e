/* The test JIT's code, on arm64. */
#include "emit.h"

#define PUT_WORDS(out, ...) \
	put(out, (const uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ }))

/* The CFA is sp, and the return address is in x30. */
const uint8_t entry_rules[ENTRY_RULES_SIZE] = { 0x0c, 31, 0 };

/* Three instructions, for 48 bits. */
static void emit_constant(struct bytes *code, unsigned number, uint64_t value)
{
	for (unsigned part = 0; part < 3; part++, value >>= 16)
		put32(code, (part ? 0xf2800000 : 0xd2800000) | part << 21 | (value & 0xffff) << 5 |
				    number);
}

static void emit_body(struct bytes *code, uint32_t rounds, void (*callee)(void))
{
	PUT_WORDS(code, 0x71000400, 0x5400006d);		 /* subs w0, w0, 1; b.le leaf */
	put32(code, 0x94000000 | (-code->size / 4 & 0x3ffffff)); /* bl self */
	put32(code, 0x1400000a);				 /* b out; leaf: */
	emit_constant(code, 1, rounds);
	PUT_WORDS(code, 0x71000421, 0x54ffffe1); /* subs w1, w1, 1; b.ne */
	emit_constant(code, 2, (uintptr_t)callee);
	put32(code, 0xd63f0040); /* blr x2; out: */
}

void emit_function(struct function *function, enum style style, uint32_t frame_size,
		   uint32_t rounds, void (*callee)(void))
{
	struct bytes *code = &function->code;
	size_t described = 0;

	code->size = function->rules.size = 0;
	put32(code, 0xa9bf7bfd); /* stp x29, x30, [sp, -16]! */
	set_cfa(function, &described, 16);
	PUT(&function->rules, 0x9d, 2, 0x9e, 1); /* they are at CFA - 16 and CFA - 8 */
	put32(code,
	      style == STYLE_FRAME_POINTER ? 0x910003fd : 0xd297dc1d); /* mov x29, sp or junk */
	put32(code, 0xd10003ff | frame_size << 10);		       /* sub sp, sp, size */
	set_cfa(function, &described, 16 + frame_size);

	emit_body(code, rounds, callee);

	if (style == STYLE_OPAQUE) /* mov x3, size; eor x3, x3, xzr; add sp, sp, x3 */
		PUT_WORDS(code, 0xd2800003 | frame_size << 5, 0xca1f0063, 0x8b2363ff);
	else
		put32(code, 0x910003ff | frame_size << 10); /* add sp, sp, size */
	set_cfa(function, &described, 16);
	put32(code, 0xa8c17bfd); /* ldp x29, x30, [sp], 16 */
	set_cfa(function, &described, 0);
	PUT(&function->rules, 0xdd, 0xde); /* they are in their registers again */
	put32(code, 0xd65f03c0);	   /* ret */
}
