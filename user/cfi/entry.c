#include "cfi/entry.h"

#include <dwarf.h>

#include "base/macros.h"

#define ENTRY_MAX MIB
/* Most entries are shorter than this, and so take one read. */
#define FIRST_READ 256

bool cfi_read_memory(const void *source, uint64_t offset, void *out, size_t size)
{
	memcpy(out, (const uint8_t *)source + offset, size);
	return true;
}

void cfi_fde_deinit(struct cfi_fde *fde)
{
	array_free(&fde->cie_bytes);
	array_free(&fde->bytes);
	fde->cie_key = 0;
}

uint64_t cfi_read_pointer(struct cursor *bytes, uint8_t encoding, uint64_t here)
{
	uint8_t format = encoding & 0x07, application = encoding & 0x70;
	bool is_signed = encoding & DW_EH_PE_signed;
	size_t size = format == DW_EH_PE_absptr ? 8 : (size_t)1 << (format - 1);
	uint64_t value;

	if (format > DW_EH_PE_udata8 || application > DW_EH_PE_pcrel) {
		cursor_fail(bytes);
		return 0;
	}
	if (format == DW_EH_PE_uleb128)
		value = cursor_leb128(bytes, is_signed);
	else
		value = is_signed ? (uint64_t)cursor_signed(bytes, size)
				  : cursor_unsigned(bytes, size);
	return application == DW_EH_PE_pcrel ? here + value : value;
}

struct raw_entry {
	struct cursor body; /* after the id */
	uint64_t size;
	bool is_cie;
	uint64_t cie_offset;
};

/* `buffer` and `capacity` are those of an ARRAY. */
static bool fetch(const struct cfi_section *section, uint64_t offset, uint8_t **buffer,
		  size_t *capacity, struct raw_entry *entry)
{
	if (offset >= section->size)
		return false;

	size_t have = MIN(section->size - offset, FIRST_READ), id_size = 4;

	*buffer = array_grow(*buffer, capacity, FIRST_READ, 1);
	if (!section->read(section->source, section->offset + offset, *buffer, have))
		return false;

	struct cursor head = cursor_over(*buffer, have);
	uint64_t length = cursor_u32(&head);

	if (length == UINT32_MAX) {
		length = cursor_u64(&head);
		id_size = section->is_debug_frame ? 8 : 4;
	}

	size_t lead = (size_t)(head.at - *buffer);

	if (length < id_size || length > ENTRY_MAX || lead + length > section->size - offset)
		return false;
	entry->size = lead + length;
	*buffer = array_grow(*buffer, capacity, entry->size, 1);
	if (entry->size > have && !section->read(section->source, section->offset + offset + have,
						 *buffer + have, entry->size - have))
		return false;
	entry->body = cursor_over(*buffer + lead, length);

	uint64_t id = cursor_unsigned(&entry->body, id_size);

	entry->is_cie = id == (section->is_debug_frame ? UINT64_MAX >> (64 - 8 * id_size) : 0);
	entry->cie_offset = section->is_debug_frame ? id : offset + lead - id;
	return true;
}

static bool parse_augmentation(const char *letters, struct cursor *body, struct cfi_cie *cie)
{
	if (!*letters)
		return true;
	if (*letters++ != 'z')
		return false;

	uint64_t size = cursor_uleb(body);
	const uint8_t *bytes = cursor_take(body, size);

	if (!bytes)
		return false;

	struct cursor data = cursor_over(bytes, size);

	cie->has_augmentation = true;
	for (; *letters; letters++) {
		if (*letters == 'R')
			cie->pointer_encoding = cursor_u8(&data);
		else if (*letters == 'S')
			cie->is_signal_frame = true;
		else if (*letters == 'L')
			cursor_u8(&data);
		else if (*letters == 'P')
			cfi_read_pointer(&data, cursor_u8(&data) & 0x0f, 0);
		else
			break;
	}
	return !data.failed;
}

static bool parse_cie(struct cursor body, struct cfi_cie *cie)
{
	uint8_t version = cursor_u8(&body);
	const char *augmentation = cursor_string(&body);

	if (version != 1 && version != 3 && version != 4)
		return false;
	/* The sizes of an address and of a segment selector. */
	if (version == 4 && cursor_u16(&body) != 8)
		return false;
	*cie = (struct cfi_cie){ .pointer_encoding = DW_EH_PE_absptr };
	cie->code_alignment = cursor_uleb(&body);
	cie->data_alignment = cursor_sleb(&body);
	cie->return_column = version == 1 ? cursor_u8(&body) : cursor_uleb(&body);
	if (!parse_augmentation(augmentation, &body, cie))
		return false;
	cie->program = body;
	return !body.failed;
}

static bool load_cie(const struct cfi_section *section, uint64_t offset, struct cfi_fde *fde)
{
	struct raw_entry entry;

	if (fde->cie_key && fde->cie_key - 1 == offset)
		return true;
	fde->cie_key = 0;
	if (!fetch(section, offset, &fde->cie_bytes.items, &fde->cie_bytes.capacity, &entry) ||
	    !entry.is_cie || !parse_cie(entry.body, &fde->cie))
		return false;
	fde->cie_key = offset + 1;
	return true;
}

enum cfi_entry cfi_entry_read(const struct cfi_section *section, uint64_t *offset,
			      struct cfi_fde *fde)
{
	uint64_t address = section->address + *offset;
	struct raw_entry entry;

	if (!fetch(section, *offset, &fde->bytes.items, &fde->bytes.capacity, &entry))
		return CFI_ENTRY_END;
	*offset += entry.size;
	if (entry.is_cie || !load_cie(section, entry.cie_offset, fde))
		return CFI_ENTRY_OTHER;

	struct cursor *body = &entry.body;
	uint8_t encoding = fde->cie.pointer_encoding;

	fde->start =
		cfi_read_pointer(body, encoding, address + (uint64_t)(body->at - fde->bytes.items));
	fde->end = fde->start + cfi_read_pointer(body, encoding & 0x0f, 0);
	if (fde->cie.has_augmentation)
		cursor_take(body, cursor_uleb(body));
	fde->program = *body;
	fde->program_address = address + (uint64_t)(body->at - fde->bytes.items);
	return body->failed || fde->end <= fde->start ? CFI_ENTRY_OTHER : CFI_ENTRY_FDE;
}
