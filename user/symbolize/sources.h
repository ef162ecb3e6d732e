/* The text of source lines, read with the rights of the process whose dump named the file. */
#pragma once

#include "profile/versions.h"
#include "symbolize/process.h"

/* A zeroed one is empty. */
struct sources {
	ARRAY(struct source_reader) readers;
};

void sources_deinit(struct sources *sources);

/* Notes the rights of a live process. Returns what goes in the `reader` of its versions. */
uint32_t sources_add_reader(struct sources *sources, const struct process *process);

/* Gives the lines of the profile's versions their texts, where they can be had. */
void sources_fill(const struct sources *sources, struct profile *profile);
