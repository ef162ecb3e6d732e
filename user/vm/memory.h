/*
 * A target's memory, as every VM reader sees it.
 *
 * The target keeps running and is not trusted, so any read can fail or give nonsense. Each read is
 * paid for from an allowance, to which each sample adds a little. That bounds the work on a
 * process, whatever shape its memory has.
 */
#pragma once

#include "base/block_cache.h"
#include "proc/proc.h"

struct vm_memory {
	/* Returns how many bytes there were. */
	size_t (*read)(void *source, uint64_t address, void *out, size_t size);
	void *source;
	size_t allowance; /* in bytes, of which each read costs a page at least */
	/* Optional. As `read`, in the manner of proc_read_bulk(). */
	size_t (*read_bulk)(void *source, uint64_t address, void *out, size_t size);
};

struct vm_memory vm_memory_of_process(struct proc *proc);

/* Call this for each new piece of work, such as a sample. */
void vm_memory_renew(struct vm_memory *memory);

/* Returns how many bytes there were. */
size_t vm_read_some(struct vm_memory *memory, uint64_t address, void *out, size_t size);

static inline bool vm_read(struct vm_memory *memory, uint64_t address, void *out, size_t size)
{
	return vm_read_some(memory, address, out, size) == size;
}

/* For searching many pages. Whatever is found there must be read again. */
bool vm_read_bulk(struct vm_memory *memory, uint64_t address, void *out, size_t size);

/* Gives 0 for a word that cannot be read. */
uint64_t vm_read_word(struct vm_memory *memory, uint64_t address);

/* Returns NULL, or a copy with a NUL added, which the caller frees. The caller bounds `size`. */
void *vm_read_copy(struct vm_memory *memory, uint64_t address, size_t size);

/* For reading through a cache, which may be NULL. */
struct block_source vm_block_source(struct vm_memory *memory, struct block_cache *cache);
