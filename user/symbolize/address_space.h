/*
 * A process's executable mappings over time.
 *
 * The kernel reports mmap() and mprotect() but not munmap(). That is enough: nothing can run at
 * an address again until a new mapping there has been reported.
 */
#pragma once

#include "jit/timeline.h"
#include "proc/maps.h"
#include "symbolize/module.h"

struct mapping {
	struct timeline_item item;
	bool is_shared;
	uint64_t origin; /* the address at which the file's first byte would lie */
	uint64_t inode;
	struct module *module; /* NULL unless it is an ELF file that we could open */
	char *label;	       /* for frames with no better name: "[libfoo.so]" or "[unknown]" */
};

void address_space_init(struct timeline *space);

void address_space_add(struct timeline *space, const struct proc_mapping *mapping, uint64_t time,
		       const struct proc *proc, struct module_cache *modules);

static inline struct mapping *mapping_of(struct timeline_range range)
{
	return range.item ? CONTAINER_OF(range.item, struct mapping, item) : NULL;
}

/* Translates to the address that the mapping's module uses. */
bool mapping_to_module(const struct mapping *mapping, uint64_t address, uint64_t *in_module);

/* The address of a variable in the newest module whose file name starts with `prefix`. */
bool address_space_find_variable(const struct timeline *space, const char *prefix, const char *name,
				 uint64_t *address);
