#include "symbolize/holders.h"

#include <stdio.h>

#include "base/file.h"
#include "base/text.h"

/* In glibc's mutex. */
#define MUTEX_OWNER 8
/* A lock that no thread has waited for in this long is no longer watched. */
#define WATCH_LIFE SECOND
/* A holder is believed for this many ticks. */
#define HOLDER_LIFE 8

struct watched_lock {
	struct awaited_lock awaited;
	uint64_t waited; /* last */
	uint64_t held;	 /* when `holder` was last seen to have it */
	char *holder;
	uint32_t sleeper; /* the thread that has it, and has not run since; or 0 */
};

/* The slots are those of the process's `locks`. */
struct watched_locks {
	struct watched_lock slots[CAPTURE_LOCKS];
};

void holders_deinit(struct holders *holders)
{
	idmap_deinit(&holders->by_serial);
}

void holders_forget(struct holders *holders, const struct process *process)
{
	struct watched_locks *locks = idmap_get(&holders->by_serial, process->serial);

	for (size_t i = 0; locks && i < CAPTURE_LOCKS; i++)
		free(locks->slots[i].holder);
	free(locks);
	idmap_remove(&holders->by_serial, process->serial);
}

struct awaited_lock awaited_lock_of_mutex(uint64_t address)
{
	return (struct awaited_lock){ .lock.owner = address + MUTEX_OWNER };
}

/* Returns CAPTURE_LOCKS if no slot has that address. */
static size_t find_slot(const struct process *process, uint64_t owner)
{
	size_t slot = 0;

	while (slot < CAPTURE_LOCKS && process->locks[slot] != owner)
		slot++;
	return slot;
}

/* A lock that the collector has moved keeps its holder. Failing that, any free slot will do. */
static size_t choose_slot(const struct watched_locks *locks, const struct process *process,
			  uint64_t former)
{
	size_t slot = former ? find_slot(process, former) : CAPTURE_LOCKS;

	if (slot == CAPTURE_LOCKS)
		return find_slot(process, 0);
	return locks->slots[slot].awaited.vm ? slot : CAPTURE_LOCKS;
}

const char *holders_find(struct holders *holders, struct process *process,
			 struct awaited_lock *awaited, uint64_t time)
{
	struct watched_locks *locks = idmap_get(&holders->by_serial, process->serial);
	uint64_t former = awaited->lock.owner;

	if (awaited->vm && awaited->vm->reader->follow_lock)
		awaited->vm->reader->follow_lock(awaited->vm, &awaited->lock);
	if (!awaited->lock.owner)
		return NULL;
	if (!locks)
		idmap_set(&holders->by_serial, process->serial,
			  locks = alloc_one(struct watched_locks));

	size_t slot = find_slot(process, awaited->lock.owner);

	if (slot == CAPTURE_LOCKS) {
		slot = choose_slot(locks, process, former);
		if (slot == CAPTURE_LOCKS)
			return NULL;
		vm_table_watch_lock(holders->vms, process, slot, awaited->lock.owner);
	}

	struct watched_lock *watched = &locks->slots[slot];

	watched->awaited = *awaited;
	watched->waited = MAX(watched->waited, time);
	return time < watched->held + HOLDER_LIFE * holders->profile->period ? watched->holder
									     : NULL;
}

/* A mutex has the number that the thread has in its own namespace. */
static uint32_t inner_tid(const struct proc *proc, uint32_t tid)
{
	char status[PROC_STATUS_SIZE];

	if (proc->inner_pid == proc->pid)
		return tid;
	return file_read_text(proc->leader, SHORT_PATH("task/%u/status", tid), status,
			      sizeof(status))
		       ? (uint32_t)proc_status_field(status, "\nNSpid:", UINT8_MAX, 10)
		       : 0;
}

static bool is_holder(const struct process *process, const struct sample *sample,
		      const struct awaited_lock *awaited, const struct vm_lock_owner *owner)
{
	if (awaited->vm)
		return awaited->vm->reader->holds_lock(awaited->vm, sample, owner);
	return (uint32_t)owner->words[0] &&
	       (uint32_t)owner->words[0] == inner_tid(&process->proc, sample->tid);
}

/* The higher, the more it tells the user. */
static int rank_as_holder(const struct profile *profile, const struct frame *frame)
{
	if (frame->is_unnamed || !frame_kind_is_code(frame->kind) || frame->role == ROLE_RUNTIME)
		return 0;
	if (frame->kind == FRAME_JIT)
		return frame->role == ROLE_LIBRARY ? 3 : 4;
	return text_starts_with_any(
		       text_basename(profile_name(profile, frame->module)),
		       LIST("libc.", "libc-", "libpthread", "libm.", "libstdc++", "ld-", "[vdso"))
		       ? 1
		       : 2;
}

/* The innermost function of the application, or else the nearest thing to that; or NULL. */
static const char *name_holder(const struct profile *profile, const struct resolved_sample *sample)
{
	const char *name = NULL;
	int best = 0;

	for (size_t i = 0; i < sample->function_count; i++) {
		const struct frame *frame = profile_frame(profile, sample->functions[i].call.frame);
		int rank = rank_as_holder(profile, frame);

		if (rank > best)
			name = profile_name(profile, frame->function);
		best = MAX(best, rank);
	}
	return name;
}

static void note_owners(const struct holders *holders, struct watched_locks *locks,
			const struct process *process, const struct sample *sample,
			const struct resolved_sample *resolved)
{
	const struct sample_section *section = sample_section(sample, SECTION_LOCKS);
	const struct sample_lock *seen = (const void *)section->bytes;

	for (size_t i = 0; i < section->size / sizeof(*seen); i++) {
		size_t slot = find_slot(process, seen[i].address);

		if (slot == CAPTURE_LOCKS)
			continue;

		struct watched_lock *watched = &locks->slots[slot];
		const struct vm_lock_owner owner = { &watched->awaited.lock,
						     { seen[i].words[0], seen[i].words[1] },
						     section->address };

		if (!is_holder(process, sample, &watched->awaited, &owner))
			continue;
		free(watched->holder);
		watched->holder = alloc_string(name_holder(holders->profile, resolved));
		watched->held = sample->time;
		watched->sleeper = sample->kind == SAMPLE_ON_CPU ? 0 : sample->tid;
	}
}

void holders_add(struct holders *holders, struct process *process, const struct sample *sample,
		 const struct resolved_sample *resolved)
{
	struct watched_locks *locks = idmap_get(&holders->by_serial, process->serial);

	if (!locks)
		return;
	for (size_t i = 0; i < CAPTURE_LOCKS; i++) {
		struct watched_lock *watched = &locks->slots[i];

		if (watched->sleeper == sample->tid && resolved->is_repeat)
			watched->held = sample->time;
		else if (watched->sleeper == sample->tid)
			watched->sleeper = 0;
		if (!process->locks[i] ||
		    sample->time < watched->waited + MAX(WATCH_LIFE, 2 * holders->profile->period))
			continue;
		free(watched->holder);
		*watched = (struct watched_lock){ 0 };
		vm_table_watch_lock(holders->vms, process, i, 0);
	}
	note_owners(holders, locks, process, sample, resolved);
}
