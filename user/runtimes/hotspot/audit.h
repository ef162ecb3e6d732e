/*
 * Checks the reader against itself, on a release that it has not been tested on.
 *
 * The JVM's tables say where its fields are, but not how its scopes and lines are encoded, nor what
 * an interpreted frame holds. A frame that makes no sense gets no name. If that is common, then the
 * few that do make sense may do so by chance, and the JVM is no longer read.
 */
#pragma once

#include "runtimes/hotspot/code_cache.h"

enum hotspot_subject {
	AUDIT_COMPILED,
	AUDIT_INTERPRETED,
	AUDIT_SUBJECTS,
};

/* Zero it, then set the first member. */
struct hotspot_audit {
	struct hotspot_lifetimes *lifetimes;
	unsigned sound_methods; /* compiled ones */
	uint64_t passed[AUDIT_SUBJECTS], failed[AUDIT_SUBJECTS];
};

/* Counts a frame, by whether it could be named. */
void hotspot_audit_count(struct hotspot_audit *audit, enum hotspot_subject subject, bool is_sound);

/* Returns whether a frame of this compiled method may be named, and counts it. */
bool hotspot_audit_code(struct hotspot_audit *audit, struct hotspot_blob *blob);

/* Fails once the JVM must not be read any more. */
bool hotspot_audit_holds(const struct hotspot_audit *audit, struct error *error);
