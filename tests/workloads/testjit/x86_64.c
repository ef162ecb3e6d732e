/* The test JIT's code, on x86-64. */
#include "emit.h"

/* The CFA is rsp + 8, and the return address is below it. */
const uint8_t entry_rules[ENTRY_RULES_SIZE] = { 0x0c, 7, 8, 0x90, 1 };

static void emit_body(struct bytes *code, uint32_t rounds, void (*callee)(void))
{
	PUT(code, 0xff, 0xcf, 0x7e, 7, 0xe8); /* dec edi; jle leaf; call self */
	put32(code, -(code->size + 4));
	PUT(code, 0xeb, 21, 0xb9); /* jmp out; leaf: mov ecx, rounds */
	put32(code, rounds);
	PUT(code, 0xff, 0xc9, 0x75, 0xfc, 0x48, 0xb8); /* dec ecx; jnz; mov rax, callee */
	put64(code, (uintptr_t)callee);
	PUT(code, 0xff, 0xd0); /* call rax; out: */
}

void emit_function(struct function *function, enum style style, uint32_t frame_size,
		   uint32_t rounds, void (*callee)(void))
{
	struct bytes *code = &function->code;
	size_t described = 0;

	code->size = function->rules.size = 0;
	PUT(code, 0x55); /* push rbp */
	set_cfa(function, &described, 16);
	PUT(&function->rules, 0x86, 2); /* rbp is at CFA - 16 */
	if (style == STYLE_FRAME_POINTER) {
		PUT(code, 0x48, 0x89, 0xe5); /* mov rbp, rsp */
	} else {
		PUT(code, 0xbd); /* mov ebp, junk */
		put32(code, 0xdeadbee0);
	}
	PUT(code, 0x48, 0x81, 0xec); /* sub rsp, size */
	put32(code, frame_size);
	set_cfa(function, &described, 16 + frame_size);

	emit_body(code, rounds, callee);

	if (style == STYLE_OPAQUE) {
		PUT(code, 0xba); /* mov edx, size; add rsp, rdx */
		put32(code, frame_size);
		PUT(code, 0x48, 0x01, 0xd4);
	} else {
		PUT(code, 0x48, 0x81, 0xc4); /* add rsp, size */
		put32(code, frame_size);
	}
	set_cfa(function, &described, 16);
	PUT(code, 0x5d); /* pop rbp */
	set_cfa(function, &described, 8);
	PUT(code, 0xc3); /* ret */
}
