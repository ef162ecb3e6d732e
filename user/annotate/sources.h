/* The text of source lines, read with the rights of the process whose dump named the file. */
#pragma once

#include "profile/profile.h"
#include "target/process.h"

/* A zeroed one is empty. */
struct sources {
	ARRAY(struct source_reader) readers;
};

void sources_deinit(struct sources *sources);

/* Notes the rights of a live process. Returns what goes in the `reader` of its versions. */
uint32_t sources_add_reader(struct sources *sources, const struct process *process);

/* Adds one line of a file that is already at hand to the profile's names. */
uint32_t sources_add_line(struct profile *profile, const char *content, uint32_t number);

/* Gives the other lines of the profile's versions their texts, where they can be had. */
void sources_fill(struct sources *sources, struct profile *profile);

/* The process has gone. If waiting would keep a mount of its own busy, reads its sources now. */
void sources_release(struct sources *sources, struct profile *profile,
		     const struct process *process);
