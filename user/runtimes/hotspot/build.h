/* What a libjvm.so says of itself before it runs: its release, and where its tables will be. */
#pragma once

#include "vm/reader.h"

/* The variables that describe HotSpot's tables of fields and of types. */
enum hotspot_export {
	EXPORT_FIELDS,
	EXPORT_FIELD_STRIDE,
	EXPORT_FIELD_TYPE,
	EXPORT_FIELD_NAME,
	EXPORT_FIELD_OFFSET,
	EXPORT_FIELD_ADDRESS,
	EXPORT_TYPES,
	EXPORT_TYPE_STRIDE,
	EXPORT_TYPE_NAME,
	EXPORT_TYPE_SIZE,
	EXPORT_COUNT,
};

extern const char *const hotspot_export_names[EXPORT_COUNT];

/* Addresses are the file's own. */
struct hotspot_build {
	struct vm_build shared;
	unsigned release; /* such as 8 or 21 */
	uint64_t exports[EXPORT_COUNT];
	bool sought_stub_list;
	uint64_t stub_list; /* 0 if the file is stripped */
};

enum vm_presence hotspot_build_load(struct hotspot_build *build, const struct elf_file *file,
				    struct error *error);

/* The variable that heads the list of the JVM's hand-written routines; or 0. */
uint64_t hotspot_build_stub_list(struct hotspot_build *build, const struct elf_file *file);
