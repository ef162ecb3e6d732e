#include "cfi/jitdump_eh_frame.h"

#include "base/cleanup.h"
#include "base/macros.h"
#include "cfi/table.h"

/* Writers disagree on how far the code is padded before the data. */
#define PADDING_MAX 64

/* The specification puts the header first; V8 and CPython put it last. */
static bool is_header_first(const struct jitdump_eh_frame *info)
{
	struct cursor bytes = info->data;
	uint8_t version = cursor_u8(&bytes);

	/* Otherwise these bytes are the length of a CIE, and its id, which is zero. */
	cursor_take(&bytes, 3);
	return info->header_size && version == 1 && (cursor_u32(&bytes) || info->data.at[1]);
}

static struct cfi_section frames_of(const struct jitdump_eh_frame *info)
{
	uint64_t after_code = info->anchor_address + ALIGN_UP(info->anchor_size, 8);
	struct cfi_section frames = {
		.read = cfi_read_memory,
		.source = info->data.at,
		.size = cursor_left(&info->data) - info->header_size,
		.address = after_code,
	};

	if (is_header_first(info)) {
		struct cursor header = cursor_over(info->data.at, info->header_size);

		frames.offset = info->header_size;
		/* JITLink gives the true address here. */
		if (!cfi_header_find_frames(&header, after_code, &frames.address))
			frames.address = after_code + info->header_size;
	}
	return frames;
}

static bool next_fde(const struct cfi_section *frames, uint64_t *offset, struct cfi_fde *fde)
{
	enum cfi_entry entry;

	while ((entry = cfi_entry_read(frames, offset, fde)) == CFI_ENTRY_OTHER)
		;
	return entry == CFI_ENTRY_FDE;
}

/* How far the FDEs lie from the code, judging by the FDE that best fits the anchor. */
static bool measure_error(const struct jitdump_eh_frame *info, const struct cfi_section *frames,
			  struct cfi_fde *fde, uint64_t *error)
{
	unsigned best = 0;

	for (uint64_t offset = 0; next_fde(frames, &offset, fde);) {
		uint64_t distance = fde->start - info->anchor_address, size = fde->end - fde->start;
		bool same_size = size == info->anchor_size;
		bool near = distance + PADDING_MAX <= 2 * PADDING_MAX;
		unsigned fit = same_size + near;

		if (!distance && size <= info->anchor_size)
			fit = 3 + same_size;
		if (fit > best) {
			best = fit;
			*error = distance;
		}
	}
	return best > 0;
}

/* No frame ends there. V8's rules for arm64 say so, and are wrong in prologues and epilogues. */
static bool has_frame_pointer_for_cfa(const struct cfi_rule *rule)
{
	return rule->cfa.kind == CFI_IS_REGISTER && rule->cfa.base == REG_FP && !rule->cfa.offset;
}

bool jitdump_eh_frame_find(const struct jitdump_eh_frame *info, uint64_t function, uint64_t pc,
			   struct cfi_rule *rule)
{
	CLEANUP(cfi_fde_deinit) struct cfi_fde fde = { 0 };
	uint64_t error = 0, row_end;

	if (info->header_size >= cursor_left(&info->data))
		return false;

	struct cfi_section frames = frames_of(info);

	if (!measure_error(info, &frames, &fde, &error))
		return false;
	/* An FDE that starts before the function is some other function's. */
	for (uint64_t offset = 0; next_fde(&frames, &offset, &fde);)
		if (fde.start - error >= function &&
		    cfi_program_run(&fde, pc + error, rule, &row_end))
			return !has_frame_pointer_for_cfa(rule);
	return false;
}
