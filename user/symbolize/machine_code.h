/*
 * The machine code at a place, and what it says about unwinding.
 *
 * The bytes must be those of the sample's time. They come from the dump or the ELF file, and from
 * the process's memory only where nothing else is known to have been at that address.
 */
#pragma once

#include "cfi/infer.h"
#include "symbolize/process.h"

enum answer {
	ANSWER_UNKNOWN,
	ANSWER_NO,
	ANSWER_YES,
};

/* With `is_return`, execution resumes one byte after `place`. */
enum cfi_inference machine_code_infer(const struct place *place, bool is_return,
				      struct cfi_rule *rule);

/* Whether `place` is the last byte of a call. */
enum answer machine_code_ends_call(const struct place *place);

enum code_origin {
	CODE_FROM_DUMP,
	CODE_FROM_PROCESS,
	CODE_BLANK, /* the dump has zeros */
	CODE_ABSENT,
};

/* Copies all of the JIT function at `place`. */
enum code_origin machine_code_copy(const struct place *place, uint8_t *out);
