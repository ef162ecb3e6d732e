#include "runtimes/dotnet/image.h"

#include "base/macros.h"

#define HEADER_POINTER 60
#define PE_SIGNATURE 0x4550
#define MAGIC_64_BIT 0x20b
#define DIRECTORIES_32_BIT 96
#define DIRECTORIES_64_BIT 112
#define DIRECTORY_DEBUG 6
#define DIRECTORY_RUNTIME 14
#define RUNTIME_HEADER_SIZE 72
#define MOST_SECTIONS 96
#define MOST_DEBUG_ENTRIES 16
#define DEBUG_CODEVIEW 2
#define DEBUG_EMBEDDED_PDB 17
#define PORTABLE_VERSION 0x504d

struct file_header {
	uint32_t signature;
	uint16_t machine, section_count;
	uint32_t unused[3];
	uint16_t optional_size, characteristics;
	uint16_t magic; /* the optional header starts here */
};

struct section_header {
	char name[8];
	uint32_t memory_size, address, file_size, offset;
	uint32_t unused[4];
};

struct runtime_header {
	uint32_t size, version, metadata_address, metadata_size;
};

struct debug_entry {
	uint32_t characteristics, stamp;
	uint16_t major_version, minor_version;
	uint32_t type, size, address, offset;
};

struct codeview {
	uint32_t signature;
	uint8_t guid[DOTNET_GUID_SIZE];
	uint32_t age;
};

#define READ(image, address, out) block_source_read(&(image)->bytes, address, out, sizeof(*(out)))

/* Gives 0 for a relative address that is in no section. */
static uint64_t locate(const struct dotnet_image *image, uint32_t relative)
{
	struct section_header section;

	for (size_t i = 0; i < MIN(image->section_count, MOST_SECTIONS) &&
			   READ(image, image->sections + i * sizeof(section), &section);
	     i++)
		if (relative - section.address < section.file_size)
			return image->base + (image->is_flat ? section.offset : section.address) +
			       (relative - section.address);
	return 0;
}

static bool open_metadata(const struct dotnet_image *image, uint32_t runtime_directory,
			  struct dotnet_metadata *metadata)
{
	struct runtime_header header;

	return READ(image, locate(image, runtime_directory), &header) &&
	       header.size == RUNTIME_HEADER_SIZE &&
	       dotnet_metadata_open(metadata, image->bytes,
				    (struct dotnet_stream){ locate(image, header.metadata_address),
							    header.metadata_size });
}

bool dotnet_image_open(struct dotnet_image *image, struct block_source bytes, uint64_t base,
		       struct dotnet_metadata *metadata)
{
	struct file_header header;
	uint32_t start, directories[DIRECTORY_RUNTIME + 1][2];

	*image = (struct dotnet_image){ .bytes = bytes, .base = base, .is_flat = true };
	if (!READ(image, base + HEADER_POINTER, &start) || !READ(image, base + start, &header) ||
	    header.signature != PE_SIGNATURE)
		return false;

	uint64_t optional = base + start + offsetof(struct file_header, magic);

	if (!READ(image,
		  optional +
			  (header.magic == MAGIC_64_BIT ? DIRECTORIES_64_BIT : DIRECTORIES_32_BIT),
		  &directories))
		return false;
	image->sections = optional + header.optional_size;
	image->section_count = header.section_count;
	memcpy(image->debug_directory, directories[DIRECTORY_DEBUG],
	       sizeof(image->debug_directory));
	/* Only one of the two ways leads to both signatures. */
	if (open_metadata(image, directories[DIRECTORY_RUNTIME][0], metadata))
		return true;
	image->is_flat = false;
	return open_metadata(image, directories[DIRECTORY_RUNTIME][0], metadata);
}

static bool read_codeview(const struct dotnet_image *image, const struct debug_entry *entry,
			  struct dotnet_pdb_reference *pdb)
{
	uint64_t address = locate(image, entry->address);
	struct codeview header;

	if (entry->size < sizeof(header) || !READ(image, address, &header))
		return false;
	memcpy(mempcpy(pdb->id, header.guid, sizeof(header.guid)), &entry->stamp,
	       sizeof(entry->stamp));
	return block_source_read(&image->bytes, address + sizeof(header), pdb->path,
				 MIN(entry->size - sizeof(header), sizeof(pdb->path) - 1));
}

bool dotnet_image_find_pdb(const struct dotnet_image *image, struct dotnet_pdb_reference *pdb)
{
	uint64_t entries = locate(image, image->debug_directory[0]);
	struct debug_entry entry;
	bool has_id = false;

	*pdb = (struct dotnet_pdb_reference){ 0 };
	for (size_t i = 0; i < MIN(image->debug_directory[1] / sizeof(entry), MOST_DEBUG_ENTRIES) &&
			   READ(image, entries + i * sizeof(entry), &entry);
	     i++) {
		/* Precompiling adds another entry of this type, for the native code. */
		if (entry.type == DEBUG_CODEVIEW && entry.minor_version == PORTABLE_VERSION)
			has_id = has_id || read_codeview(image, &entry, pdb);
		else if (entry.type == DEBUG_EMBEDDED_PDB)
			pdb->embedded =
				(struct dotnet_stream){ locate(image, entry.address), entry.size };
	}
	return has_id;
}
