#include "emit.h"

#include <string.h>

#define PUT(out, ...) put(out, (const uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

void put(struct bytes *out, const void *data, size_t size)
{
	memcpy(out->data + out->size, data, size);
	out->size += size;
}

static void put32(struct bytes *out, uint64_t value)
{
	put(out, &value, 4);
}

static void put64(struct bytes *out, uint64_t value)
{
	put(out, &value, 8);
}

/* From the current end of the code on, the CFA is rsp + `offset`. */
static void set_cfa(struct function *function, size_t *described, uint32_t offset)
{
	PUT(&function->rules, 0x02, function->code.size - *described);	  /* advance_loc1 */
	PUT(&function->rules, 0x0e, 0x80 | (offset & 0x7f), offset >> 7); /* def_cfa_offset */
	*described = function->code.size;
}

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

/* `frames` is the address at which `out` is meant to lie. */
static void emit_fde(struct bytes *out, uint64_t frames, uint64_t address, size_t size,
		     const struct bytes *rules)
{
	size_t length = (13 + rules->size + 3) & ~3UL, end = out->size + 4 + length;

	put32(out, length);
	put32(out, out->size);
	put32(out, address - (frames + out->size));
	put32(out, size);
	PUT(out, 0);
	put(out, rules->data, rules->size);
	while (out->size < end)
		PUT(out, 0);
}

static void emit_eh_frame(struct bytes *out, enum layout layout, const struct function *function,
			  uint64_t address, uint64_t frames)
{
	static const struct bytes nonsense = { { 0x0e, 0 }, 2 };

	PUT(out, 20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b);
	PUT(out, 0x0c, 7, 8, 0x90, 1, 0, 0); /* CFA = rsp + 8; the return address is below it */
	if (layout == LAYOUT_JITLINK)
		emit_fde(out, frames, address - NEIGHBOUR_SIZE, NEIGHBOUR_SIZE, &nonsense);
	emit_fde(out, frames, address, function->code.size,
		 layout == LAYOUT_WRONG ? &nonsense : &function->rules);
	put32(out, 0);
}

size_t emit_unwind_data(struct bytes *out, enum layout layout, const struct function *function,
			uint64_t address)
{
	uint64_t after_code = address + ((function->code.size + 7) & ~7UL), far = address + 0x54320;
	struct bytes header = { { 1, 0x1b, 3, 0x3b }, 20 }, frames = { .size = 0 };

	out->size = 0;
	if (layout == LAYOUT_JITLINK) {
		header = (struct bytes){ { 1, 0x0c, 0xff, 0xff }, 4 };
		put64(&header, far);
		emit_eh_frame(&frames, layout, function, address, far);
	} else if (layout == LAYOUT_SPEC) {
		header.data[4] = header.size - 4;
		emit_eh_frame(&frames, layout, function, address, after_code + header.size);
	} else if (layout != LAYOUT_PLACEHOLDER) {
		emit_eh_frame(out, layout, function, address, after_code);
	}
	put(out, header.data, header.size);
	put(out, frames.data, frames.size);
	return header.size;
}
