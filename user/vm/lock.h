/*
 * A lock that a thread waits for, and what a sample has seen of its owner.
 *
 * A holder is named only by a sample of that thread in which the lock was its own. So each sample
 * of a process copies the two words at each address that is being watched.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct vm_lock {
	uint64_t owner;	 /* the address of the words that say who has it; 0 if that is unknown */
	uint64_t handle; /* the reader's own */
	uint8_t kind;	 /* the same */
	bool is_global;	 /* a thread must have it to run the language at all */
};

struct vm_lock_owner {
	const struct vm_lock *lock;
	uint64_t words[2];
	uint64_t thread_block; /* of the sample's thread */
};
