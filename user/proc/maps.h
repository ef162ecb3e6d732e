/* A process's memory mappings. */
#pragma once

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

typedef void proc_mapping_visitor(const struct proc_mapping *mapping, void *context);

bool proc_visit_mappings(const struct proc *proc, proc_mapping_visitor *visitor, void *context);
