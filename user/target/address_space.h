/*
 * A process's executable mappings over time.
 *
 * The kernel reports mmap() and mprotect() but not munmap(). That is enough: nothing can run at
 * an address again until a new mapping there has been reported.
 *
 * Memory that is shown to be a copy of a file's code, in that code's place, counts as the file.
 * Some programs make such a copy to get large pages.
 */
#pragma once

#include "jit/timeline.h"
#include "proc/maps.h"
#include "target/module.h"

struct mapping {
	struct timeline_item item;
	bool is_shared;
	uint64_t origin; /* the address at which the file's first byte would lie */
	uint64_t inode;
	struct module *module; /* NULL unless it is an ELF file that we could open */
	char *label;	       /* for frames with no better name: "[libfoo.so]" or "[unknown]" */
};

void address_space_init(struct timeline *space);

/* Returns what is then at those addresses; NULL if they are not executable. */
const struct mapping *address_space_add(struct timeline *space, const struct proc_mapping *mapping,
					uint64_t time, struct proc *proc,
					struct module_cache *modules);

/* Whether it holds just that mapping at `time`, as far as can be told with no file opened. */
bool address_space_has(const struct timeline *space, const struct proc_mapping *mapping,
		       uint64_t time);

static inline struct mapping *mapping_of(struct timeline_range range)
{
	return range.item ? CONTAINER_OF(range.item, struct mapping, item) : NULL;
}

static inline struct module *module_of(struct timeline_range range)
{
	return range.item ? mapping_of(range)->module : NULL;
}

/* Translates to the address that the mapping's module uses. */
bool mapping_to_module(const struct mapping *mapping, uint64_t address, uint64_t *in_module);

/* What to add to the addresses of the module that is mapped from `start` to `end`. */
bool mapping_find_bias(const struct mapping *mapping, uint64_t start, uint64_t end, uint64_t *bias);

/* The address of a variable in the newest module whose file name starts with `prefix`. */
bool address_space_find_variable(const struct timeline *space, const char *prefix, const char *name,
				 uint64_t *address);
