/* The jitdump file format, as on disk. docs/internals/formats.md says how writers bend it. */
#pragma once

#include <stdint.h>

#define JITDUMP_MAGIC 0x4A695444
#define JITDUMP_FLAG_ARCH_TIMESTAMP 1

/*
 * Our agent's notice that it has lost records is a LOAD with this index, no name and no code. It
 * covers all the code so far, and so ends every name for any reader.
 */
#define JITDUMP_INDEX_OF_LOSS UINT64_MAX

/* Our agent sets this in the index of code that may have begun to run before its LOAD's time. */
#define JITDUMP_INDEX_IS_LATE (1ULL << 63)

/*
 * The id of a bare prefix that we put where we have freed a stretch of a dump of our own. Its
 * timestamp is the length of the stretch, the prefix included.
 */
#define JITDUMP_HOLE 0x454C4F48

enum jitdump_id {
	JITDUMP_LOAD,
	JITDUMP_MOVE,
	JITDUMP_DEBUG_INFO,
	JITDUMP_CLOSE,
	JITDUMP_UNWINDING_INFO,
};

struct jitdump_header {
	uint32_t magic;
	uint32_t version;
	uint32_t total_size;
	uint32_t elf_mach;
	uint32_t pad1;
	uint32_t pid;
	uint64_t timestamp;
	uint64_t flags;
};

/* Starts every record. */
struct jitdump_prefix {
	uint32_t id;
	uint32_t total_size;
	uint64_t timestamp;
};

/* Followed by the name, a NUL and the code. */
struct jitdump_load {
	uint32_t pid;
	uint32_t tid;
	uint64_t vma;
	uint64_t code_addr;
	uint64_t code_size;
	uint64_t code_index;
};

struct jitdump_move {
	uint32_t pid;
	uint32_t tid;
	uint64_t vma;
	uint64_t old_code_addr;
	uint64_t new_code_addr;
	uint64_t code_size;
	uint64_t code_index;
};

/* Followed by the entries. */
struct jitdump_debug_info {
	uint64_t code_addr;
	uint64_t nr_entry;
};

/* Followed by a file name and a NUL. */
struct jitdump_debug_entry {
	uint64_t code_addr;
	uint32_t line;
	uint32_t discrim;
};

/* Followed by an .eh_frame_hdr and an .eh_frame, in either order. */
struct jitdump_unwinding_info {
	uint64_t unwind_data_size;
	uint64_t eh_frame_hdr_size;
	uint64_t mapped_size;
};
