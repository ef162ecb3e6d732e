#include "runtimes/dotnet/debug_info.h"

#include "base/cleanup.h"
#include "base/cursor.h"
#include "base/macros.h"

#define HAS_PATCHPOINTS 1
#define HAS_INLINEES 2
/* Among patchpoints, the count of variables is followed by so many words, and one for each. */
#define PATCHPOINT_WORDS 5
#define LARGEST_PART MIB
#define LONGEST_SIZES 12
#define SOURCE_BITS 2

/* What stands in for an IL offset. */
enum {
	IL_EPILOGUE = -3,
	IL_PROLOGUE,
	IL_NONE,
};

/* Bits come from the low end of each byte. */
struct bits {
	struct cursor bytes;
	uint64_t held;
	unsigned count;
};

static uint32_t take_bits(struct bits *bits, unsigned count)
{
	for (; bits->count < count; bits->count += 8)
		bits->held |= (uint64_t)cursor_u8(&bits->bytes) << bits->count;

	uint32_t value = (uint32_t)(bits->held & ((1ULL << count) - 1));

	bits->held >>= count;
	bits->count -= count;
	return value;
}

/* Each nibble has three bits, the high ones first, and a fourth that says whether more follow. */
static uint32_t take_number(struct bits *bits)
{
	uint32_t value = 0, nibble;

	do {
		nibble = take_bits(bits, 4);
		value = value << 3 | (nibble & 7);
	} while (nibble & 8);
	return value;
}

/* It wraps round if it is negative, so it can be added. */
static uint32_t take_change(struct bits *bits)
{
	uint32_t number = take_number(bits);

	return number & 1 ? -(number >> 1) : number >> 1;
}

/* A prologue goes to the first line, and an epilogue to the line before it. */
static void add_place(struct dotnet_debug_info *info, struct dotnet_place place)
{
	if (place.il == (uint32_t)IL_PROLOGUE)
		place.il = place.offset ? DOTNET_NO_IL : 0;
	if (place.il != (uint32_t)IL_EPILOGUE)
		*array_add(&info->places) = place;
}

static bool take_places(struct dotnet_debug_info *info, struct bits *bits, bool is_packed)
{
	uint32_t count = take_number(bits), offset = 0;
	uint32_t step_bits = is_packed ? take_number(bits) + 1 : 0;
	uint32_t il_bits = is_packed ? take_number(bits) + 1 : 0;

	if (is_packed && (step_bits - 1 >= 32 || il_bits - 1 >= 32))
		return false;
	if (is_packed)
		take_bits(bits, bits->count);
	for (; count && !bits->bytes.failed; count--) {
		if (is_packed)
			take_bits(bits, SOURCE_BITS);
		offset += is_packed ? take_bits(bits, step_bits) : take_number(bits);

		uint32_t il = is_packed ? take_bits(bits, il_bits) : take_number(bits);

		if (!is_packed)
			take_number(bits);
		add_place(info, (struct dotnet_place){ offset, il + (uint32_t)IL_EPILOGUE });
	}
	return !bits->bytes.failed;
}

/* The tree is stored as each node's first child and next sibling, which come after it. */
static bool take_tree(struct dotnet_debug_info *info, struct bits *bits, uint32_t count)
{
	uint32_t il = (uint32_t)IL_PROLOGUE, child = 0, sibling = 0;

	if (!count || count > cursor_left(&bits->bytes) / sizeof(uint64_t))
		return false;
	(void)array_at(&info->inlinees, count - 1);
	for (uint32_t i = 0; i < count; i++) {
		struct dotnet_inlinee *node = &info->inlinees.items[i];

		node->descriptor = take_bits(bits, 32);
		node->descriptor |= (uint64_t)take_bits(bits, 32) << 32;
		il += take_change(bits);
		child += take_change(bits);
		sibling += take_change(bits);
		node->il = il < (uint32_t)IL_EPILOGUE ? il : DOTNET_NO_IL;
		if ((child && child <= i) || (sibling && sibling <= i) ||
		    MAX(child, sibling) >= count)
			return false;
		if (child)
			info->inlinees.items[child].caller = i;
		if (sibling)
			info->inlinees.items[sibling].caller = node->caller;
	}
	return true;
}

static bool take_inlinees(struct dotnet_debug_info *info, struct bits *bits)
{
	uint32_t nodes = take_number(bits), count = take_number(bits);
	struct dotnet_place place = { .il = (uint32_t)IL_PROLOGUE };

	if (!take_tree(info, bits, nodes))
		return false;
	add_place(info, place);
	for (; count && !bits->bytes.failed; count--) {
		place.offset += take_number(bits);
		place.inlinee += take_change(bits);
		place.il += take_change(bits);
		take_number(bits);
		if (place.inlinee >= nodes)
			return false;
		add_place(info, place);
	}
	return !bits->bytes.failed;
}

static bool read_part(struct dotnet_debug_info *info, struct dotnet_debug_source source,
		      uint32_t size, bool has_inlinees)
{
	if (!size || size > LARGEST_PART)
		return false;

	AUTO_FREE uint8_t *copy = alloc_bytes(size);
	struct bits bits = { cursor_over(copy, size) };

	return block_source_read(source.bytes, source.address, copy, size) &&
	       (has_inlinees ? take_inlinees(info, &bits)
			     : take_places(info, &bits, source.is_from_10));
}

/* Steps over the size of the places, and that of the variables after them. */
static bool read_places(struct dotnet_debug_info *info, struct dotnet_debug_source source)
{
	uint8_t header[LONGEST_SIZES];
	struct bits sizes = { cursor_over(header, sizeof(header)) };

	if (!block_source_read(source.bytes, source.address, header, sizeof(header)))
		return false;

	uint32_t size = take_number(&sizes);

	take_number(&sizes);
	source.address += (uint64_t)(sizes.bytes.at - header);
	return read_part(info, source, size, false);
}

static bool read_all(struct dotnet_debug_info *info, struct dotnet_debug_source source,
		     bool wants_places)
{
	uint32_t variables, size;
	uint8_t flags = 0;

	if (!source.is_precompiled && !block_source_read(source.bytes, source.address++, &flags, 1))
		return false;
	if (flags & ~(HAS_PATCHPOINTS | HAS_INLINEES) || !(wants_places || flags & HAS_INLINEES))
		return false;
	if (flags & HAS_PATCHPOINTS) {
		source.address += source.is_from_10 ? 16 : 8;
		if (!block_source_read(source.bytes, source.address, &variables, sizeof(variables)))
			return false;
		source.address += sizeof(uint32_t) * (1ULL + PATCHPOINT_WORDS + variables);
	}
	if (!(flags & HAS_INLINEES))
		return read_places(info, source);
	if (!block_source_read(source.bytes, source.address, &size, sizeof(size)))
		return false;
	source.address += sizeof(size);
	return read_part(info, source, size, true);
}

void dotnet_debug_info_read(struct dotnet_debug_info *info, struct dotnet_debug_source source,
			    bool wants_places)
{
	*info = (struct dotnet_debug_info){ 0 };
	if (!read_all(info, source, wants_places))
		dotnet_debug_info_deinit(info);
}

void dotnet_debug_info_deinit(struct dotnet_debug_info *info)
{
	array_free(&info->places);
	array_free(&info->inlinees);
}

struct dotnet_place dotnet_debug_info_find(const struct dotnet_debug_info *info, uint32_t offset)
{
	size_t before =
		COUNT_LEADING(info->places.count, i, info->places.items[i].offset <= offset);

	return before ? info->places.items[before - 1]
		      : (struct dotnet_place){ .il = DOTNET_NO_IL };
}
