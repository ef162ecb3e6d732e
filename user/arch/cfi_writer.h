/*
 * Writing DWARF's call frame instructions, into a buffer that the caller owns.
 *
 * They are for a CIE whose code alignment is 1 and whose data alignment is -WORD_SIZE.
 */
#pragma once

#include <dwarf.h>
#include <stddef.h>
#include <stdint.h>

#include "machine.h"

struct cfi_writer {
	void (*put)(struct cfi_writer *writer, const void *bytes, size_t size);
	size_t location; /* the offset in the code at which the current row starts */
};

#define CFI_WRITE(writer, ...) \
	(writer)->put(writer, (const uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

/* The encoding of a number from -64 to 63 as a signed LEB128. */
#define CFI_SMALL_SLEB(number) ((uint8_t)(number)&0x7f)

/* Starts the row that holds from `location` on, in which the CFA is `offset` above its base. */
static inline void cfi_write_row(struct cfi_writer *writer, size_t location, size_t offset)
{
	uint32_t distance = (uint32_t)(location - writer->location);

	CFI_WRITE(writer, DW_CFA_advance_loc4);
	writer->put(writer, &distance, sizeof(distance));
	writer->location = location;
	CFI_WRITE(writer, DW_CFA_def_cfa_offset);
	for (; offset > 0x7f; offset >>= 7)
		CFI_WRITE(writer, 0x80 | (offset & 0x7f));
	CFI_WRITE(writer, offset);
}
