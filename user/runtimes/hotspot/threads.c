#include "runtimes/hotspot/threads.h"

#define MOST_THREADS 32768
/* The C library keeps a thread's specific values within so many words of its pointer. */
#define SLOT_REACH 256

static bool read_thread(struct hotspot_process *hotspot, uint64_t address,
			struct hotspot_thread *thread)
{
	struct hotspot_jvm *jvm = &hotspot->jvm;

	*thread = (struct hotspot_thread){
		address,
		vm_read_word(jvm->memory, address + jvm->layout.thread_stack_base),
		vm_read_word(jvm->memory, address + jvm->layout.thread_stack_size),
	};
	return hotspot_is_on_stack(thread, hotspot->sample->registers[REG_SP]);
}

/* Both forms of the list are searched from the newest thread. */
static bool search_list(struct hotspot_process *hotspot, struct hotspot_thread *thread)
{
	struct hotspot_jvm *jvm = &hotspot->jvm;
	const struct hotspot_layout *layout = &jvm->layout;

	if (!layout->thread_list) {
		uint64_t next = vm_read_word(jvm->memory, layout->first_thread);

		for (unsigned i = 0; next && i < MOST_THREADS; i++) {
			if (read_thread(hotspot, next, thread))
				return true;
			next = vm_read_word(jvm->memory, next + layout->thread_next);
		}
		return false;
	}

	uint64_t list = vm_read_word(jvm->memory, layout->thread_list);
	uint64_t items = vm_read_word(jvm->memory, list + layout->list_threads);
	uint64_t count = hotspot_read_number(jvm, list + layout->list_length, 4);

	for (uint64_t i = MIN(count, MOST_THREADS); i-- > 0;)
		if (read_thread(hotspot, vm_read_word(jvm->memory, items + i * WORD_SIZE), thread))
			return true;
	return false;
}

/*
 * The JVM gives pthread_setspecific() each thread's JavaThread. That lies at one offset from every
 * thread's pointer, which is what a sample has for the base of its stack.
 */
static void learn_slot(struct hotspot_process *hotspot, uint64_t thread)
{
	uint64_t words[2 * SLOT_REACH + 1] = { 0 };

	vm_read_some(hotspot->jvm.memory, hotspot->sample->stack_base - SLOT_REACH * WORD_SIZE,
		     words, sizeof(words));
	for (int distance = 1; distance <= SLOT_REACH; distance++) {
		int slot = words[SLOT_REACH + distance] == thread ? distance : -distance;

		if (words[SLOT_REACH + slot] == thread) {
			hotspot->thread_slot = slot * (int)WORD_SIZE;
			return;
		}
	}
}

static bool search(struct hotspot_process *hotspot, struct hotspot_thread *thread)
{
	uint64_t slot = hotspot->sample->stack_base + (uint64_t)hotspot->thread_slot;

	hotspot_heap_open(&hotspot->heap);
	if (hotspot->thread_slot &&
	    read_thread(hotspot, vm_read_word(hotspot->jvm.memory, slot), thread))
		return true;
	if (!search_list(hotspot, thread))
		return false;
	learn_slot(hotspot, thread->address);
	return true;
}

const struct hotspot_thread *hotspot_thread_find(struct hotspot_process *hotspot)
{
	const struct sample *sample = hotspot->sample;
	struct vm_cache *cache = &hotspot->vm.cache;
	const uint64_t key[] = { sample->tid, sample->stack_base };
	struct hotspot_thread found;

	if (!hotspot_innermost_frame(hotspot))
		return NULL;

	const struct hotspot_thread *known =
		vm_cache_find(cache, HOTSPOT_THREAD_KEY, key, sizeof(key));

	if (known)
		return known;
	return search(hotspot, &found) ? vm_cache_add(cache, HOTSPOT_THREAD_KEY, key, sizeof(key),
						      &found, sizeof(found))
				       : NULL;
}

uint64_t hotspot_thread_handle(struct hotspot_process *hotspot, const struct hotspot_thread *thread,
			       uint64_t field)
{
	uint64_t address = thread->address + field;

	/* Until JDK 16 the reference is in the field itself. No table says so. */
	return hotspot->jvm.layout.release < 16 ? address
						: vm_read_word(hotspot->jvm.memory, address);
}

uint64_t hotspot_thread_class(struct hotspot_process *hotspot, uint64_t object)
{
	return hotspot_find_superclass(&hotspot->jvm, hotspot_class_of(&hotspot->heap, object),
				       "java/lang/Thread");
}
