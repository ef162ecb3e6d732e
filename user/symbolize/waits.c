#include "symbolize/waits.h"

/* What holds for the repeats of a sample too. */
struct wait {
	uint64_t process; /* its serial */
	struct wait_cause cause;
	struct awaited_lock lock;
	bool is_kept;
};

static void on_release(struct tracker_observer *observer, struct process *process)
{
	holders_forget(&CONTAINER_OF(observer, struct waits, observer)->holders, process);
}

void waits_init(struct waits *waits, struct profile *profile, struct vm_table *vms,
		enum sampler_mode mode)
{
	*waits = (struct waits){ .profile = profile,
				 .holders = { vms, profile },
				 .mode = mode,
				 .observer.on_release = on_release };
}

void waits_deinit(struct waits *waits)
{
	holders_deinit(&waits->holders);
	reasons_deinit(&waits->reasons);
	wait_table_deinit(&waits->notes);
}

void waits_observe(struct waits *waits, struct process *process, const struct sample *sample)
{
	uint64_t futex = reasons_guess_mutex(sample);
	struct awaited_lock lock = awaited_lock_of_mutex(futex);

	if (futex && waits->holders.vms->runtimes)
		holders_find(&waits->holders, process, &lock, sample->time);
}

/* A VM's own lock may be made of a mutex, so its reader is asked first. */
static void find_lock(struct wait *wait, const struct process *process, const struct sample *sample)
{
	for (struct vm *vm = process->vms; vm; vm = vm->next) {
		struct vm_lock lock = { 0 };

		if (!vm->reader->find_lock ||
		    !vm->reader->find_lock(vm, sample, wait->cause.futex, &lock))
			continue;
		wait->lock = (struct awaited_lock){ lock, vm };
		wait->cause = (struct wait_cause){ lock.is_global ? REASON_GIL : REASON_LOCK };
		return;
	}
	if (wait->cause.is_mutex)
		wait->lock = awaited_lock_of_mutex(wait->cause.futex);
}

static void begin_wait(struct waits *waits, const struct process *process,
		       const struct sample *sample, struct resolved_sample *resolved)
{
	static const char *const names[] = { REASON_NAMES };
	struct wait wait = { .process = process->serial,
			     .is_kept = waits->mode != SAMPLE_TASKS || resolved->is_in_task };

	if (wait.is_kept) {
		wait.cause =
			reasons_find(&waits->reasons, waits->profile, process, sample, resolved);
		if (wait.cause.futex)
			find_lock(&wait, process, sample);
		resolved->labels = profile_extend_labels(waits->profile, resolved->labels,
							 LABEL_REASON, names[wait.cause.reason]);
	}
	wait_table_note(&waits->notes, resolved, &wait, sizeof(wait));
}

bool waits_label(struct waits *waits, struct process *process, const struct sample *sample,
		 struct resolved_sample *resolved)
{
	if (waits->mode == SAMPLE_RUNNING_THREADS)
		return true;
	holders_add(&waits->holders, process, sample, resolved);
	if (sample->kind == SAMPLE_ON_CPU)
		return waits->mode != SAMPLE_WAITING_THREADS;
	if (!resolved->is_repeat)
		begin_wait(waits, process, sample, resolved);

	const struct wait_note *note = wait_table_find(&waits->notes, resolved);
	struct wait *wait = note ? note->bytes : NULL;

	/* The sinks count a repeat whose sample never came as lost. */
	if (!wait || !wait->is_kept)
		return !wait;
	waits->idle += wait->cause.reason == REASON_IDLE ? sample->weight : 0;
	waits->in_event_loops += wait->cause.is_event_loop ? sample->weight : 0;
	if (wait->process == process->serial && waits->holders.vms->runtimes)
		resolved->holder =
			profile_add_name(waits->profile, holders_find(&waits->holders, process,
								      &wait->lock, sample->time));
	return true;
}
