/*
 * The text of source lines, read with the rights of the process whose code named the file.
 *
 * A file that may not be the one that the code came from is not used, and the user is told.
 */
#pragma once

#include "profile/profile.h"
#include "target/process.h"
#include "target/source_file.h"

/* A zeroed one is empty. */
struct sources {
	ARRAY(struct source_reader) readers;
	struct intern proofs;
	struct intern warned; /* paths */
	bool warned_full;
};

void sources_deinit(struct sources *sources);

/* Notes the rights of a live process. Returns what goes in the `reader` of its versions. */
uint32_t sources_add_reader(struct sources *sources, const struct process *process);

/* Returns what goes in the `proof` of a line. */
uint32_t sources_add_proof(struct sources *sources, struct source_proof proof);

/* Adds the line that starts at `text` to the profile's names. */
uint32_t sources_add_line(struct profile *profile, const char *text);

/* Gives the other lines of the profile's versions their texts, where they can be had. */
void sources_fill(struct sources *sources, struct profile *profile);

/* The process has gone. If waiting would keep a mount of its own busy, reads its sources now. */
void sources_release(struct sources *sources, struct profile *profile,
		     const struct process *process);
