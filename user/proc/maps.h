/* A process's memory mappings. */
#pragma once

#include <stdio.h>

#include "proc/proc.h"

struct proc_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t inode;
	bool is_executable;
	bool is_shared;
	const char *path; /* as the kernel shows it: may be empty, "[vdso]" or "/a (deleted)" */
};

struct proc_maps {
	FILE *file; /* NULL if they cannot be read */
	char *line;
	size_t capacity;
};

struct proc_maps proc_maps_open(const struct proc *proc);
void proc_maps_close(struct proc_maps *maps);

/* Goes by address. The path lasts until the next call. Fails after the last. */
bool proc_maps_next(struct proc_maps *maps, struct proc_mapping *mapping);
