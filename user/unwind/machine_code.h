/*
 * The machine code at a location, and what it says about unwinding.
 *
 * The bytes must be those of the sample's time. They come from the dump or the ELF file, and from
 * the process's memory only where nothing else is known to have been at that address.
 */
#pragma once

#include "arch/infer.h"
#include "unwind/code_pages.h"

enum answer {
	ANSWER_UNKNOWN,
	ANSWER_NO,
	ANSWER_YES,
};

/* With `is_return`, execution resumes one byte after `location`. */
enum cfi_inference machine_code_infer(const struct code_location *location, bool is_return,
				      struct cfi_rule *rule);

/* The same by a far longer search, for code that follows the C calling convention. */
enum cfi_inference machine_code_search(const struct code_location *location, bool is_return,
				       struct code_pages *pages, struct cfi_rule *rule);

/* For the function that `location` is in. */
enum cfi_record machine_code_find_record(const struct code_location *location);

/* Whether `location` is the last byte of a call. */
enum answer machine_code_ends_call(const struct code_location *location, struct code_pages *pages);

enum code_origin {
	CODE_FROM_DUMP,
	CODE_FROM_PROCESS,
	CODE_BLANK, /* the dump has zeros */
	CODE_ABSENT,
};

/* Copies code that no log describes, and that `location` is inside. Returns how much there was. */
size_t machine_code_read_unlogged(const struct code_location *location, uint64_t address,
				  uint8_t *out, size_t size);

/* Copies all of the JIT function at `location`. */
enum code_origin machine_code_copy(const struct code_location *location, uint8_t *out);
