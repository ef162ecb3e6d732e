/*
 * The outcome of checking the offsets that no exported constant confirms.
 *
 * Whatever is read by such an offset is checked for its shape, and is not used if that is wrong.
 * The collector causes that now and then. If it is the rule, the layout is wrong, and the user is
 * told.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum v8_subject {
	V8_AUDIT_SCRIPTS,
	V8_AUDIT_NAMES,
	V8_AUDIT_BYTECODE_LINES,
	V8_AUDIT_BASELINE_LINES,
	V8_AUDIT_OPTIMISED_LINES,
	V8_AUDIT_OPTIMISED_CODE,
	V8_AUDIT_REGEXPS,
	V8_AUDIT_WASM,
	V8_AUDIT_SUBJECTS,
};

/* That of one process, which cannot speak for others that run its file. It starts zeroed. */
struct v8_audit {
	uint64_t passed[V8_AUDIT_SUBJECTS], failed[V8_AUDIT_SUBJECTS];
	bool is_reported[V8_AUDIT_SUBJECTS];
};

/* Returns `is_sound`. */
static inline bool v8_audit_count(struct v8_audit *audit, enum v8_subject subject, bool is_sound)
{
	(is_sound ? audit->passed : audit->failed)[subject]++;
	return is_sound;
}

/* Gives the name of a subject that has proved to be wrong, once; or NULL. */
const char *v8_audit_take_fault(struct v8_audit *audit);
