#include "vm/memory.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/macros.h"

/* Enough for a deep stack of new functions, or for the largest script and its source map. */
#define ALLOWANCE (256 * MIB)
/* Some 250 reads: many times what a usual sample takes, and yet well under a millisecond. */
#define RENEWAL MIB
#define LEAST_COST (4 * KIB)

static size_t read_process(void *proc, uint64_t address, void *out, size_t size)
{
	return proc_read_memory(proc, address, out, size);
}

static size_t read_process_bulk(void *proc, uint64_t address, void *out, size_t size)
{
	return proc_read_bulk(proc, address, out, size);
}

struct vm_memory vm_memory_of_process(struct proc *proc)
{
	return (struct vm_memory){ read_process, proc, ALLOWANCE, read_process_bulk };
}

void vm_memory_renew(struct vm_memory *memory)
{
	memory->allowance = MIN(memory->allowance + RENEWAL, ALLOWANCE);
}

size_t vm_read_some(struct vm_memory *memory, uint64_t address, void *out, size_t size)
{
	size_t cost = MAX(size, LEAST_COST);

	if (!size || cost > memory->allowance || address > INT64_MAX - size)
		return 0;
	memory->allowance -= cost;
	return memory->read(memory->source, address, out, size);
}

bool vm_read_bulk(struct vm_memory *memory, uint64_t address, void *out, size_t size)
{
	struct vm_memory bulk = { memory->read_bulk ?: memory->read, memory->source,
				  memory->allowance };
	bool is_read = vm_read(&bulk, address, out, size);

	memory->allowance = bulk.allowance;
	return is_read;
}

uint64_t vm_read_word(struct vm_memory *memory, uint64_t address)
{
	uint64_t word;

	return vm_read(memory, address, &word, sizeof(word)) ? word : 0;
}

void *vm_read_copy(struct vm_memory *memory, uint64_t address, size_t size)
{
	char *copy = alloc_bytes(size + 1);

	copy[size] = '\0';
	if (vm_read(memory, address, copy, size))
		return copy;
	free(copy);
	return NULL;
}

static bool read_block(const void *memory, uint64_t address, void *out, size_t size)
{
	return vm_read((struct vm_memory *)memory, address, out, size);
}

struct block_source vm_block_source(struct vm_memory *memory, struct block_cache *cache)
{
	return block_source_of(cache, read_block, memory);
}
