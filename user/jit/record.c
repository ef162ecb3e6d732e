#include "jit/record.h"

#include <errno.h>

/* More unexplained bytes than this at the end of a record mean that its size is wrong. */
#define MAX_PADDING (4 * KIB)
/* Writers align records to 8 or 16 bytes, if at all. */
#define USUAL_PADDING 16
/* A search tests a record at every byte, so each test must be short. */
#define ENOUGH_LINES 64

bool jit_header_has_magic(const uint8_t *data)
{
	uint32_t magic;

	memcpy(&magic, data, sizeof(magic));
	return magic == JITDUMP_MAGIC || magic == __builtin_bswap32(JITDUMP_MAGIC);
}

bool jit_header_decode(const uint8_t *data, const char *path, struct jitdump_header *header,
		       bool *swapped, struct error *error)
{
	struct cursor bytes = cursor_over(data, sizeof(*header));

	errno = EINVAL;
	if (!jit_header_has_magic(data))
		return error_fail(error,
				  "%s is not a jitdump: wrong magic %02x %02x %02x %02x; "
				  "use the jit-PID.dump that the runtime writes",
				  path, data[0], data[1], data[2], data[3]);
	bytes.swapped = *swapped = cursor_u32(&bytes) != JITDUMP_MAGIC;
	header->magic = JITDUMP_MAGIC;
	header->version = cursor_u32(&bytes);
	header->total_size = cursor_u32(&bytes);
	header->elf_mach = cursor_u32(&bytes);
	header->pad1 = cursor_u32(&bytes);
	header->pid = cursor_u32(&bytes);
	header->timestamp = cursor_u64(&bytes);
	header->flags = cursor_u64(&bytes);

	/* Mono has written the same format as version 2. */
	if (header->version != 1 && header->version != 2)
		return error_fail(error,
				  "%s has unsupported jitdump version %u (1 and 2 are known); "
				  "update jitprof, or have the runtime write a perf map",
				  path, header->version);
	if (header->total_size > 4 * KIB)
		return error_fail(error,
				  "%s is damaged: its header claims %u bytes; "
				  "have the runtime write it again",
				  path, header->total_size);
	return true;
}

static bool is_range(uint64_t start, uint64_t size)
{
	return size <= UINT32_MAX && start + size >= start;
}

/* In the decoders below, `room` is what the record's size leaves after its fixed fields. */

static enum jit_verdict decode_load(struct cursor *bytes, size_t room, struct jit_record *record)
{
	struct jitdump_load *load = &record->load;

	load->pid = cursor_u32(bytes);
	load->tid = cursor_u32(bytes);
	load->vma = cursor_u64(bytes);
	load->code_addr = cursor_u64(bytes);
	load->code_size = cursor_u64(bytes);
	load->code_index = cursor_u64(bytes);
	if (!is_range(load->code_addr, load->code_size))
		return JIT_MALFORMED;

	size_t present = cursor_left(bytes);
	size_t length = strnlen((const char *)bytes->at, MIN(present, JIT_NAME_MAX + 1));

	if (length > JIT_NAME_MAX)
		return JIT_NAME_TOO_LONG;
	if (length == present)
		return present == room ? JIT_MALFORMED : JIT_INCOMPLETE;
	record->name = (const char *)cursor_take(bytes, length + 1);
	/* The code may be shorter than code_size: .NET leaves it out of stub blocks. */
	return room - (length + 1) > load->code_size + MAX_PADDING ? JIT_MALFORMED : JIT_WHOLE;
}

static enum jit_verdict decode_move(struct cursor *bytes, size_t room, struct jitdump_move *move)
{
	move->pid = cursor_u32(bytes);
	move->tid = cursor_u32(bytes);
	move->vma = cursor_u64(bytes);
	move->old_code_addr = cursor_u64(bytes);
	move->new_code_addr = cursor_u64(bytes);
	move->code_size = cursor_u64(bytes);
	move->code_index = cursor_u64(bytes);
	if (room > MAX_PADDING || !is_range(move->old_code_addr, move->code_size) ||
	    !is_range(move->new_code_addr, move->code_size))
		return JIT_MALFORMED;
	return JIT_WHOLE;
}

static enum jit_verdict decode_debug_info(struct cursor *bytes, size_t room,
					  struct jitdump_debug_info *info)
{
	const size_t smallest_entry = sizeof(struct jitdump_debug_entry) + 1;

	info->code_addr = cursor_u64(bytes);
	info->nr_entry = cursor_u64(bytes);
	if (info->nr_entry > room / smallest_entry ||
	    room > info->nr_entry * (smallest_entry + JIT_NAME_MAX) + MAX_PADDING)
		return JIT_MALFORMED;
	return JIT_WHOLE;
}

static enum jit_verdict decode_unwinding_info(struct cursor *bytes, size_t room,
					      struct jitdump_unwinding_info *info)
{
	info->unwind_data_size = cursor_u64(bytes);
	info->eh_frame_hdr_size = cursor_u64(bytes);
	info->mapped_size = cursor_u64(bytes);
	if (info->unwind_data_size > room || room - info->unwind_data_size > MAX_PADDING ||
	    info->eh_frame_hdr_size > info->unwind_data_size)
		return JIT_MALFORMED;
	return JIT_WHOLE;
}

static size_t fixed_size(uint32_t id)
{
	static const size_t bodies[] = {
		[JITDUMP_LOAD] = sizeof(struct jitdump_load),
		[JITDUMP_MOVE] = sizeof(struct jitdump_move),
		[JITDUMP_DEBUG_INFO] = sizeof(struct jitdump_debug_info),
		[JITDUMP_UNWINDING_INFO] = sizeof(struct jitdump_unwinding_info),
	};

	return sizeof(struct jitdump_prefix) + (id < ARRAY_SIZE(bodies) ? bodies[id] : 0);
}

static enum jit_verdict decode_body(struct cursor *bytes, size_t room, struct jit_record *record)
{
	switch (record->prefix.id) {
	case JITDUMP_LOAD:
		return decode_load(bytes, room, record);
	case JITDUMP_MOVE:
		return decode_move(bytes, room, &record->move);
	case JITDUMP_DEBUG_INFO:
		return decode_debug_info(bytes, room, &record->debug_info);
	case JITDUMP_UNWINDING_INFO:
		return decode_unwinding_info(bytes, room, &record->unwinding_info);
	case JITDUMP_CLOSE:
		return room > MAX_PADDING ? JIT_MALFORMED : JIT_WHOLE;
	default:
		return JIT_WHOLE;
	}
}

enum jit_verdict jit_record_decode(struct cursor bytes, struct jit_record *record)
{
	const uint8_t *start = bytes.at;
	size_t present = cursor_left(&bytes);

	record->prefix.id = cursor_u32(&bytes);
	record->prefix.total_size = cursor_u32(&bytes);
	record->prefix.timestamp = cursor_u64(&bytes);
	record->name = NULL;
	if (bytes.failed)
		return JIT_INCOMPLETE;

	size_t size = record->prefix.total_size, fixed = fixed_size(record->prefix.id);

	if (size < fixed)
		return JIT_MALFORMED;
	if (size > JIT_RECORD_MAX)
		return record->prefix.id <= JITDUMP_UNWINDING_INFO ? JIT_TOO_LARGE : JIT_MALFORMED;
	if (present < fixed)
		return JIT_INCOMPLETE;
	bytes.end = start + MIN(size, present);

	enum jit_verdict verdict = decode_body(&bytes, size - fixed, record);

	record->rest = bytes;
	return verdict == JIT_WHOLE && present < size ? JIT_INCOMPLETE : verdict;
}

static bool lines_fill_record(const struct jit_record *record)
{
	struct jit_line_iterator lines = { .bytes = record->rest };

	for (uint64_t i = 0; i < record->debug_info.nr_entry; i++) {
		if (!jit_line_next(&lines))
			return false;
		if (i == ENOUGH_LINES)
			return true;
	}
	return record->debug_info.nr_entry && cursor_left(&lines.bytes) < USUAL_PADDING;
}

bool jit_record_is_convincing(const struct jit_record *record)
{
	const struct jitdump_load *load = &record->load;
	size_t rest = cursor_left(&record->rest);

	switch (record->prefix.id) {
	case JITDUMP_LOAD:
		if (!load->code_addr || !load->code_size)
			return false;
		/* Old LLVM leaves vma 0, and .NET can leave the code out. Nobody does both. */
		if (rest - load->code_size < USUAL_PADDING)
			return load->vma == load->code_addr || !load->vma;
		return !rest && load->vma == load->code_addr;
	case JITDUMP_MOVE:
		return !rest && record->move.old_code_addr && record->move.new_code_addr &&
		       record->move.code_size;
	case JITDUMP_DEBUG_INFO:
		return record->debug_info.code_addr && lines_fill_record(record);
	case JITDUMP_UNWINDING_INFO:
		return record->unwinding_info.unwind_data_size &&
		       rest - record->unwinding_info.unwind_data_size < USUAL_PADDING;
	default:
		return false;
	}
}

bool jit_line_next(struct jit_line_iterator *lines)
{
	lines->entry.code_addr = cursor_u64(&lines->bytes);
	lines->entry.line = cursor_u32(&lines->bytes);
	lines->entry.discrim = cursor_u32(&lines->bytes);

	const char *file = cursor_string(&lines->bytes);

	/* This marker stands for the previous entry's file. */
	if (strcmp(file, "\xff") != 0)
		lines->file = file;
	else if (!lines->file)
		lines->file = "";
	return !lines->bytes.failed;
}
