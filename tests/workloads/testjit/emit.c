#include "emit.h"

#include <string.h>

#include "machine.h"

void put(struct bytes *out, const void *data, size_t size)
{
	memcpy(out->data + out->size, data, size);
	out->size += size;
}

void put32(struct bytes *out, uint64_t value)
{
	put(out, &value, 4);
}

void put64(struct bytes *out, uint64_t value)
{
	put(out, &value, 8);
}

void set_cfa(struct function *function, size_t *described, uint32_t offset)
{
	PUT(&function->rules, 0x02, function->code.size - *described);	  /* advance_loc1 */
	PUT(&function->rules, 0x0e, 0x80 | (offset & 0x7f), offset >> 7); /* def_cfa_offset */
	*described = function->code.size;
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

	PUT(out, 20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, ARCH_RETURN_COLUMN, 1, 0x1b);
	put(out, entry_rules, sizeof(entry_rules));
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
