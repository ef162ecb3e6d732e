/*
 * In which function each contended lock is held. vm/lock.h has the rule.
 *
 * A waiter is given the function of the latest sample that had its lock. That sample may be a few
 * ticks old, but it was taken inside the lock, so the shares of the functions come out right.
 */
#pragma once

#include "symbolize/resolved_sample.h"
#include "vm/vm_table.h"

/* Zero it, then set the first two members. */
struct holders {
	struct vm_table *vms;
	const struct profile *profile;
	struct idmap by_serial;
};

/* A lock, and the reader that knows it. */
struct awaited_lock {
	struct vm_lock lock;
	struct vm *vm; /* NULL for a pthread mutex */
};

/* Every process must have been forgotten. */
void holders_deinit(struct holders *holders);
void holders_forget(struct holders *holders, const struct process *process);

struct awaited_lock awaited_lock_of_mutex(uint64_t address);

/* A thread waits for the lock, which may have moved. Returns its holder's function, or NULL. */
const char *holders_find(struct holders *holders, struct process *process,
			 struct awaited_lock *awaited, uint64_t time);

/* Takes every sample, just after it has been resolved. */
void holders_add(struct holders *holders, struct process *process, const struct sample *sample,
		 const struct resolved_sample *resolved);
