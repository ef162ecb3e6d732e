/*
 * The heap of a running process, as one look at its tasks sees it.
 *
 * Each block of memory is read once for each snapshot, so neighbouring objects cost little. This
 * also runs BPF's walks in the reader.
 */
#pragma once

#include "runtimes/cpython/process.h"

/* Those walks need the types that it supplies. */
#include "runtimes/cpython_await.h"

/* A greenlet is as deep as a thread, so this is more than VM_TASK_DEPTH. */
#define CPYTHON_MOST_STEPS 1024

struct cpython_snapshot {
	struct cpython_process *python;
	struct vm_tasks *tasks;
	struct block_source source;
	struct cpython_walk walk;
	struct cpython_chain chain;
	struct cpython_addresses types; /* of the tasks that are being listed */
	size_t vanished;		/* of those, before they could be read */
	struct cpython_step steps[CPYTHON_MOST_STEPS + 2];
};

static __always_inline bool cpython_read(struct cpython_walk *walk, void *out, __u32 size,
					 __u64 address)
{
	/* An empty field is often followed, and a failed read would cost two system calls. */
	return address >= SAMPLE_PAGE && address < INT64_MAX &&
	       block_source_read(&CONTAINER_OF(walk, struct cpython_snapshot, walk)->source,
				 address, out, size);
}

/* Gives 0 for a word that cannot be read. */
static inline uint64_t cpython_snapshot_word(struct cpython_snapshot *snapshot, uint64_t address)
{
	return cpython_read_word(&snapshot->walk, address);
}

struct cpython_snapshot *cpython_snapshot_create(struct cpython_process *python,
						 struct vm_tasks *tasks);
void cpython_snapshot_destroy(struct cpython_snapshot *snapshot);

/* Forgets what has been read, but for the kinds of types. */
void cpython_snapshot_renew(struct cpython_snapshot *snapshot);

enum cpython_kind cpython_snapshot_kind(struct cpython_snapshot *snapshot, uint64_t object);

/* The value under an ASCII name in a dict that is no instance's; or 0. */
uint64_t cpython_snapshot_look_up(struct cpython_snapshot *snapshot, uint64_t dict,
				  const char *name);

/* Sets `types` to a class and all those that derive from it. */
void cpython_snapshot_set_task_class(struct cpython_snapshot *snapshot, uint64_t type);

/* Whether it is a live instance of one of those. */
bool cpython_snapshot_is_task(struct cpython_snapshot *snapshot, uint64_t object);

/* The size of a class's instances. */
static inline uint64_t cpython_snapshot_basic_size(struct cpython_snapshot *snapshot, uint64_t type)
{
	return cpython_snapshot_word(snapshot, type + snapshot->walk.layout.type_name + 8);
}

enum cpython_reading {
	CPYTHON_NOT_SUSPENDED,
	CPYTHON_CHANGING,
	CPYTHON_READ,
};

/* Puts a chain in the snapshot's steps, which are counted by its walk. */
typedef enum cpython_reading cpython_chain_reader(struct cpython_snapshot *snapshot, uint64_t task);

/*
 * Reads some of the tasks, and adds each chain that two snapshots in a row agree on. Fails if the
 * list has gone stale, as it does when jitprof loses the CPU, and a new one should be made.
 */
bool cpython_snapshot_add_chains(struct cpython_snapshot *snapshot,
				 const struct cpython_addresses *tasks, cpython_chain_reader *read);
