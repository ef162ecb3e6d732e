#include "runtimes/hotspot/agent/unwind_info.h"

#include "base/macros.h"
#include "runtimes/hotspot/frame_cfi.h"

#define POINTER_ENCODING (DW_EH_PE_pcrel | DW_EH_PE_sdata4)

/* The instructions of a CIE or an FDE. */
struct program {
	struct cfi_writer writer;
	struct records bytes;
};

/* An .eh_frame_hdr with no table of FDEs. */
struct frames_header {
	uint8_t version;
	uint8_t pointer_encoding;
	uint8_t count_encoding;
	uint8_t table_encoding;
	int32_t frames; /* counted from this field */
};

/* What comes before the instructions in each kind of entry. A length leaves out its own field. */

struct __attribute__((packed)) cie_start {
	uint32_t length;
	uint32_t id;
	uint8_t version;
	char augmentation[3];
	uint8_t code_alignment;
	uint8_t data_alignment;
	uint8_t return_column;
	uint8_t augmentation_size;
	uint8_t pointer_encoding;
};

struct __attribute__((packed)) fde_start {
	uint32_t length;
	uint32_t to_cie;  /* counted back from this field */
	uint32_t to_code; /* counted from this field */
	uint32_t code_size;
	uint8_t augmentation_size;
};

static void put_instructions(struct cfi_writer *writer, const void *bytes, size_t size)
{
	records_put(&CONTAINER_OF(writer, struct program, writer)->bytes, bytes, size);
}

/* Pads the entry that has `start_size` bytes and then `program`, and returns the entry's size. */
static uint32_t pad_entry(size_t start_size, struct program *program)
{
	while ((start_size + program->bytes.size) % 4 && !program->bytes.failed)
		CFI_WRITE(&program->writer, DW_CFA_nop);
	return (uint32_t)(start_size + program->bytes.size);
}

static void put_entry(struct records *records, const void *start, size_t start_size,
		      struct program *program)
{
	records->failed |= program->bytes.failed;
	records_put(records, start, start_size);
	records_put(records, program->bytes.data, program->bytes.size);
	records_deinit(&program->bytes);
}

/* In the specification's layout: the header first, and all the data as if just after the code. */
static void add_record(struct records *records, struct program *rules, size_t code_size)
{
	struct program entry_rules = { .writer.put = put_instructions };

	hotspot_describe_entry(&entry_rules.writer);

	const uint32_t cie_size = pad_entry(sizeof(struct cie_start), &entry_rules);
	const uint32_t fde_size = pad_entry(sizeof(struct fde_start), rules), terminator = 0;
	const struct frames_header header = {
		.version = 1,
		.pointer_encoding = POINTER_ENCODING,
		.count_encoding = DW_EH_PE_omit,
		.table_encoding = DW_EH_PE_omit,
		.frames = sizeof(header.frames),
	};
	const struct cie_start cie = {
		.length = cie_size - sizeof(cie.length),
		.version = 1,
		.augmentation = "zR",
		.code_alignment = 1,
		.data_alignment = CFI_SMALL_SLEB(-WORD_SIZE),
		.return_column = ARCH_RETURN_COLUMN,
		.augmentation_size = sizeof(cie.pointer_encoding),
		.pointer_encoding = POINTER_ENCODING,
	};
	const struct fde_start fde = {
		.length = fde_size - sizeof(fde.length),
		.to_cie = cie_size + offsetof(struct fde_start, to_cie),
		.to_code = -(ALIGN_UP(code_size, 8) + sizeof(header) + cie_size +
			     offsetof(struct fde_start, to_code)),
		.code_size = code_size,
	};
	const struct jitdump_unwinding_info info = {
		.unwind_data_size = sizeof(header) + cie_size + fde_size + sizeof(terminator),
		.eh_frame_hdr_size = sizeof(header),
		.mapped_size = 0, /* the data is not in fact in memory */
	};

	records_begin(records, JITDUMP_UNWINDING_INFO);
	records_put(records, &info, sizeof(info));
	records_put(records, &header, sizeof(header));
	put_entry(records, &cie, sizeof(cie), &entry_rules);
	put_entry(records, &fde, sizeof(fde), rules);
	records_put(records, &terminator, sizeof(terminator));
	records_end(records);
}

void unwind_info_add_interpreter(struct records *records, size_t size)
{
	struct program rules = { .writer.put = put_instructions };

	hotspot_describe_interpreter(&rules.writer);
	add_record(records, &rules, size);
}

void unwind_info_add_compiled(struct records *records, const struct blob *blob, const uint8_t *code,
			      size_t size)
{
	struct program rules = { .writer.put = put_instructions };
	struct hotspot_describer describer = { &rules.writer, code, size, blob->frame_size };

	if (hotspot_describe_compiled(&describer))
		add_record(records, &rules, size);
}
