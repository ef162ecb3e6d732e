/* The monitor or the ReentrantLock that a thread waits for, and whether another thread has it. */
#include "base/cleanup.h"
#include "base/text.h"
#include "runtimes/hotspot/continuations.h"
#include "runtimes/hotspot/threads.h"

/* A waiter has inflated the monitor, and its owner has not yet noticed. */
#define ANONYMOUS_OWNER 1
#define LOCK_STACK_ROOM 8

enum lock_kind {
	LOCK_MONITOR, /* the handle is its ObjectMonitor */
	LOCK_PARKED,  /* the handle is that of the waiter's java.lang.Thread */
};

/* The address of the field that says what a thread is parked on; or 0. */
static uint64_t find_blocker_field(struct hotspot_process *hotspot, uint64_t handle)
{
	uint64_t object = hotspot_follow_handle(&hotspot->heap, handle);
	uint64_t class = hotspot->blocker_field ? 0 : hotspot_thread_class(hotspot, object);

	if (class) {
		hotspot->blocker_field = hotspot_find_field(&hotspot->jvm, class, "parkBlocker");
		hotspot->native_thread_field = hotspot_find_field(&hotspot->jvm, class, "eetop");
	}
	return object && hotspot->blocker_field ? object + hotspot->blocker_field : 0;
}

/* Gives 0 unless the blocker is part of a ReentrantLock or a ReentrantReadWriteLock. */
static uint64_t find_owner_field(struct hotspot_process *hotspot, uint64_t blocker)
{
	struct hotspot_jvm *jvm = &hotspot->jvm;
	uint64_t class = hotspot_class_of(&hotspot->heap, blocker);
	AUTO_FREE char *name = class ? hotspot_class_name(jvm, class) : NULL;

	if (!name || !text_after(name, "java/util/concurrent/locks/Reentrant") ||
	    !text_ends_with(name, "Sync"))
		return 0;
	if (!hotspot->owner_field)
		hotspot->owner_field = hotspot_find_field(
			jvm,
			hotspot_find_superclass(
				jvm, class,
				"java/util/concurrent/locks/AbstractOwnableSynchronizer"),
			"exclusiveOwnerThread");
	return hotspot->owner_field ? blocker + hotspot->owner_field : 0;
}

void hotspot_follow_lock(struct vm *vm, struct vm_lock *lock)
{
	struct hotspot_process *hotspot = hotspot_process_of(vm);

	if (lock->kind != LOCK_PARKED)
		return;

	uint64_t field = find_blocker_field(hotspot, lock->handle);
	uint64_t reference = field ? hotspot_read_reference(&hotspot->heap, field) : 0;
	uint64_t blocker = hotspot_decode_field(&hotspot->heap, reference);

	/* A thread that has woken since the sample has no blocker. */
	if ((!field || reference) && blocker + hotspot->owner_field != lock->owner)
		lock->owner = find_owner_field(hotspot, blocker);
}

static bool is_waiting_in(struct hotspot_process *hotspot, const char *method)
{
	return hotspot_is_caller_in(hotspot, hotspot_innermost_frame(hotspot),
				    &hotspot->stack.memory, method);
}

bool hotspot_find_lock(struct vm *vm, const struct sample *sample, uint64_t futex,
		       struct vm_lock *lock)
{
	struct hotspot_process *hotspot = hotspot_process_of(vm);
	const struct hotspot_layout *layout = &hotspot->jvm.layout;
	const struct hotspot_thread *thread = hotspot_thread_find(hotspot);

	(void)sample, (void)futex;
	if (!thread)
		return false;
	/* The thread may have moved on, so its stack decides which kind of lock to believe in. */
	if (is_waiting_in(hotspot, layout->release == 8 ? "sun.misc.Unsafe.park"
							: "jdk.internal.misc.Unsafe.park")) {
		*lock = (struct vm_lock){
			.handle = hotspot_thread_handle(
				hotspot, thread, layout->thread_mounted ?: layout->thread_object),
			.kind = LOCK_PARKED,
		};
		hotspot_follow_lock(vm, lock);
		return lock->owner;
	}

	uint64_t monitor =
		vm_read_word(&vm->memory, thread->address + layout->thread_pending_monitor);

	*lock = (struct vm_lock){ monitor + layout->monitor_owner, monitor, LOCK_MONITOR };
	return monitor && layout->thread_pending_monitor && layout->monitor_owner;
}

/* An owner that is anonymous has had the lock since before it was inflated, so this is not late. */
static bool has_on_lock_stack(struct hotspot_process *hotspot, const struct hotspot_thread *thread,
			      uint64_t monitor)
{
	struct hotspot_jvm *jvm = &hotspot->jvm;
	const struct hotspot_layout *layout = &jvm->layout;
	uint64_t stack = layout->thread_lock_stack, start = stack + layout->lock_stack_base;
	/* The top is an offset in the thread. */
	uint64_t size =
		hotspot_read_number(jvm, thread->address + stack + layout->lock_stack_top, 4) -
		start;
	uint64_t objects[LOCK_STACK_ROOM];

	if (!stack || !size || size > sizeof(objects) ||
	    !vm_read(jvm->memory, thread->address + start, objects, size))
		return false;

	uint64_t object = hotspot_follow_handle(
		&hotspot->heap, vm_read_word(jvm->memory, monitor + layout->monitor_object));

	for (size_t i = 0; object && i < size / WORD_SIZE; i++)
		if (objects[i] == object)
			return true;
	return false;
}

static bool holds_monitor(struct hotspot_process *hotspot, const struct hotspot_thread *thread,
			  uint64_t monitor, uint64_t owner)
{
	struct hotspot_jvm *jvm = &hotspot->jvm;
	const struct hotspot_layout *layout = &jvm->layout;

	if (owner == ANONYMOUS_OWNER)
		return has_on_lock_stack(hotspot, thread, monitor) ||
		       (layout->monitor_stack_locker &&
			hotspot_is_on_stack(
				thread,
				vm_read_word(jvm->memory, monitor + layout->monitor_stack_locker)));
	if (!layout->thread_owner_id)
		return owner == thread->address || hotspot_is_on_stack(thread, owner);
	/* A carrier has the id of whichever virtual thread it runs now. */
	return owner == vm_read_word(jvm->memory, thread->address + layout->thread_owner_id) &&
	       !hotspot_find_task_entry(hotspot);
}

bool hotspot_holds_lock(struct vm *vm, const struct sample *sample,
			const struct vm_lock_owner *owner)
{
	struct hotspot_process *hotspot = hotspot_process_of(vm);
	const struct hotspot_thread *thread = owner->words[0] ? hotspot_thread_find(hotspot) : NULL;

	(void)sample;
	if (!thread)
		return false;
	if (owner->lock->kind == LOCK_MONITOR)
		return holds_monitor(hotspot, thread, owner->lock->handle, owner->words[0]);

	uint64_t object = hotspot_decode_field(&hotspot->heap, owner->words[0]);

	return object && hotspot->native_thread_field &&
	       vm_read_word(&vm->memory, object + hotspot->native_thread_field) == thread->address;
}
