/* What differs between releases of the emulator, and what has been found out about one build. */
#pragma once

#include "runtimes/erlang_abi.h"
#include "vm/reader.h"

#define ERLANG_OLDEST 25
#define ERLANG_NEWEST 29

struct erlang_release {
	uint16_t bottom_to_resume; /* in a process, from its stack's bottom to where it resumes */
	uint16_t functions;	   /* the offset of their table, in a module's header */
	bool has_binary_atoms;	   /* an atom's name is a term */
};

struct erlang_build {
	struct vm_build shared;
	const struct erlang_release *release;
	struct erlang_range data; /* its variables, by the file's addresses */
	/* These are zero until a process has been surveyed. */
	uint64_t atom_segments; /* the address of the pointer to them */
	struct erlang_capture capture;
};

enum vm_presence erlang_build_load(struct erlang_build *build, const struct elf_file *file,
				   struct error *error);
