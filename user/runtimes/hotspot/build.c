#include "runtimes/hotspot/build.h"

#include <ctype.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"

#define OLDEST_RELEASE 8
#define SMALLEST_BUILD (2 * MIB)
#define CHUNK (256 * KIB)
#define LONGEST_SEARCH (64 * MIB)
#define LONGEST_BANNER 512

const char *const hotspot_export_names[EXPORT_COUNT] = {
	[EXPORT_FIELDS] = "gHotSpotVMStructs",
	[EXPORT_FIELD_STRIDE] = "gHotSpotVMStructEntryArrayStride",
	[EXPORT_FIELD_TYPE] = "gHotSpotVMStructEntryTypeNameOffset",
	[EXPORT_FIELD_NAME] = "gHotSpotVMStructEntryFieldNameOffset",
	[EXPORT_FIELD_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
	[EXPORT_FIELD_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
	[EXPORT_TYPES] = "gHotSpotVMTypes",
	[EXPORT_TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
	[EXPORT_TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
	[EXPORT_TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
};

static void note_export(const char *name, const GElf_Sym *symbol, void *context)
{
	struct hotspot_build *build = context;

	for (size_t i = 0; name[0] == 'g' && i < EXPORT_COUNT; i++)
		if (!strcmp(name, hotspot_export_names[i]))
			build->exports[i] = symbol->st_value;
}

/* "Server VM (25.472-b08) for linux-amd64 JRE (Zulu 8.90) (1.8.0_472-b08)", or with no vendor. */
static unsigned parse_banner(const char *banner)
{
	const char *version = strstr(banner, " JRE (");

	if (!version || !strstr(banner, ") for linux-"))
		return 0;
	while ((version = strchr(version, '(')))
		if (isdigit((unsigned char)*++version))
			return (unsigned)strtoul(text_after(version, "1.") ?: version, NULL, 10);
	return 0;
}

/* The banner is among the constants, which come just before the unwind tables. Gives 0 if not. */
static unsigned find_release(const struct elf_file *file)
{
	static const char mark[] = "Server VM (";
	uint64_t top = file->eh_frame_hdr.offset ?: (uint64_t)file->status.st_size;
	AUTO_FREE char *chunk = alloc_bytes(CHUNK + LONGEST_BANNER + 1);

	for (uint64_t end = top; end && top - end < LONGEST_SEARCH; end -= MIN(end, CHUNK)) {
		size_t size = file_read_some(file->fd, end - MIN(end, CHUNK), chunk,
					     CHUNK + LONGEST_BANNER);
		const char *found = memmem(chunk, size, mark, strlen(mark));

		chunk[size] = '\0';
		if (found && parse_banner(found))
			return parse_banner(found);
	}
	return 0;
}

enum vm_presence hotspot_build_load(struct hotspot_build *build, const struct elf_file *file,
				    struct error *error)
{
	if (file->is_64_bit && (size_t)file->status.st_size >= SMALLEST_BUILD)
		elf_visit_exports(file, note_export, build);
	if (!build->exports[EXPORT_FIELDS])
		return VM_ABSENT;
	build->release = find_release(file);
	if (build->release >= OLDEST_RELEASE)
		return VM_READABLE;
	if (build->release)
		error_set(error, "its JDK is %u, and jitprof reads %d and later", build->release,
			  OLDEST_RELEASE);
	else
		error_set(error, "its JVM is not HotSpot's server VM");
	return VM_UNREADABLE;
}

uint64_t hotspot_build_stub_list(struct hotspot_build *build, const struct elf_file *file)
{
	GElf_Sym symbol;

	if (!build->sought_stub_list && elf_find_symbol(file, "_ZN12StubCodeDesc5_listE", &symbol))
		build->stub_list = symbol.st_value;
	build->sought_stub_list = true;
	return build->stub_list;
}
