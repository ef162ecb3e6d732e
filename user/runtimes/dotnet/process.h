/* All that the .NET reader knows about one build of the runtime, and about one process. */
#pragma once

#include "runtimes/dotnet/layout.h"
#include "runtimes/dotnet/lifetimes.h"
#include "unwind/rule_source.h"

enum dotnet_cached {
	CACHED_MODULE = 1,   /* by its address */
	CACHED_DESCRIPTOR,   /* a pointer to a method that is never freed, by its address */
	CACHED_METHOD,	     /* by its module's id and its name */
	CACHED_SOURCE_INDEX, /* by its module's id */
	CACHED_DOCUMENT,
	CACHED_TYPE, /* by its address */
};

struct dotnet_build {
	struct vm_build shared;
	struct dotnet_layout layout;
	struct block_cache blocks; /* of assemblies, PDBs and code */
	struct intern unusable_pdbs;
	bool warned_no_pdb;
};

struct dotnet_process {
	struct vm vm;
	struct rule_source rules;
	struct dotnet_build *build;
	const struct dotnet_layout *layout;
	struct block_source memory; /* with no cache */
	struct dotnet_lifetimes lifetimes;
	uint64_t range_map; /* 0 until the runtime has started */
	struct vm_codes ranges;
	uint64_t code_inode; /* of the file that its generated code is mapped from; or 0 */
	bool sought_inode;
	size_t freed_code; /* pieces that are still in the cache */

	/* Offsets and addresses that have had to be sought. Each is 0 until it is found. */
	uint32_t precompiled_offset;
	uint32_t counters_offset;
	uint64_t versions;

	ARRAY(struct dotnet_source_index *) source_indexes;
	size_t embedded_bytes; /* that those hold */

	/* The frame of this sample in which a collection began; or NULL. */
	const struct physical_frame *collection;
	const char *collection_name;
};

/* The start of one of the runtime's structures. What could not be read is zero. */
struct dotnet_object {
	const uint16_t *offsets;
	uint8_t bytes[DOTNET_OBJECT_SIZE];
};

static inline struct dotnet_process *dotnet_process_of(struct vm *vm)
{
	return CONTAINER_OF(vm, struct dotnet_process, vm);
}

static inline struct dotnet_object dotnet_read_object(struct dotnet_process *dotnet,
						      uint64_t address)
{
	struct dotnet_object object = { dotnet->layout->offsets };

	if (address)
		vm_read_some(&dotnet->vm.memory, address, object.bytes, sizeof(object.bytes));
	return object;
}

static inline uint64_t dotnet_field(const struct dotnet_object *object, enum dotnet_field field,
				    size_t size)
{
	uint64_t value = 0;

	memcpy(&value, object->bytes + object->offsets[field], size);
	return value;
}

static inline uint64_t dotnet_pointer(const struct dotnet_object *object, enum dotnet_field field)
{
	return dotnet_field(object, field, WORD_SIZE);
}

/* Reads one pointer of the structure at `address`. Gives 0 for 0. */
static inline uint64_t dotnet_follow(struct dotnet_process *dotnet, uint64_t address,
				     enum dotnet_field field)
{
	return address ? vm_read_word(&dotnet->vm.memory, address + dotnet->layout->offsets[field])
		       : 0;
}

/* The address of one of the runtime's variables; 0 until it has started. */
static inline uint64_t dotnet_variable(struct dotnet_process *dotnet, enum dotnet_variable variable)
{
	return vm_read_word(&dotnet->vm.memory,
			    dotnet->vm.bias + dotnet->layout->variables + variable * WORD_SIZE);
}

/*
 * A read gives zeros once the process has gone, or its allowance is spent. Ask this before drawing
 * a conclusion from what was not found.
 */
static inline bool dotnet_is_readable(struct dotnet_process *dotnet)
{
	uint64_t word;

	return vm_read(&dotnet->vm.memory, dotnet->range_map, &word, sizeof(word));
}

/* For memory that does not change while the source is in use. */
static inline struct block_source dotnet_cached_memory(struct dotnet_process *dotnet)
{
	return vm_block_source(&dotnet->vm.memory, &dotnet->build->blocks);
}

extern const struct rule_source dotnet_rule_source;

/* These are the reader's functions of the same names. */
void dotnet_begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack);
enum vm_answer dotnet_expand(struct vm *vm, const struct physical_frame *frame,
			     struct vm_expansion *out);
bool dotnet_list_lines(struct vm *vm, struct vm_code *code, vm_line_visitor *visitor,
		       void *context);
