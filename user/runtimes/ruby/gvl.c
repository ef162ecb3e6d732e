/*
 * The GVL, of which each ractor has one. Its waiters are in a ring whose head lies in the ractor,
 * just after the word that says which thread runs. Their offsets vary, so they are found by shape.
 */
#include "runtimes/ruby/process.h"

/* In a thread, after its node in the ring of all the ractor's threads. */
#define THREAD_RACTOR 3
#define THREAD_WORDS 32
#define LARGEST_RACTOR KIB
#define MOST_WAITERS 256
/* From the head back to the owner, past at most a mutex. */
#define OWNER_REACH 7

struct ring_node {
	uint64_t next, previous;
};

static bool is_thread_of(struct vm_memory *memory, uint64_t thread, uint64_t ractor)
{
	return thread && vm_read_word(memory, thread + THREAD_RACTOR * WORD_SIZE) == ractor;
}

/* Gives 0 unless the thread's node at `index` is in a ring that has its head in the ractor. */
static uint64_t find_head(struct vm_memory *memory, uint64_t thread, const uint64_t *words,
			  size_t index)
{
	uint64_t start = thread + index * WORD_SIZE, at = start, ractor = words[THREAD_RACTOR];
	struct ring_node node = { words[index], words[index + 1] };

	for (int i = 0; i < MOST_WAITERS && node.next && node.previous && node.next != start; i++) {
		uint64_t next = node.next;

		/* A node that has left its ring may still point into it. */
		if (!vm_read(memory, next, &node, sizeof(node)) || node.previous != at)
			return 0;
		if (next - ractor < LARGEST_RACTOR &&
		    !is_thread_of(memory, next - index * WORD_SIZE, ractor))
			return next;
		at = next;
	}
	return 0;
}

/* Gives 0 if no thread has the lock at this instant. */
static uint64_t find_owner(struct vm_memory *memory, uint64_t head, uint64_t ractor)
{
	uint64_t words[OWNER_REACH] = { 0 }, start = head - sizeof(words);

	vm_read_some(memory, start, words, sizeof(words));
	for (size_t i = 0; i < OWNER_REACH; i++)
		if (is_thread_of(memory, words[i], ractor))
			return start + i * WORD_SIZE;
	return 0;
}

/* Fails unless the thread is in the queue now. From then on, the capture says who is. */
static bool learn_queue(struct ruby_process *ruby, uint64_t thread)
{
	struct vm_memory *memory = &ruby->vm.memory;
	uint64_t words[THREAD_WORDS];

	if (!vm_read(memory, thread, words, sizeof(words)))
		return false;
	for (uint32_t index = THREAD_RACTOR + 1; index + 1 < THREAD_WORDS; index++) {
		uint64_t head = find_head(memory, thread, words, index);
		uint64_t owner = head ? find_owner(memory, head, words[THREAD_RACTOR]) : 0;

		if (!owner)
			continue;
		ruby->gvl_owner = owner - words[THREAD_RACTOR];
		((struct ruby_capture *)ruby->vm.capture.layout)->queue_node = index * WORD_SIZE;
		return true;
	}
	return false;
}

bool ruby_find_lock(struct vm *vm, const struct sample *sample, uint64_t futex,
		    struct vm_lock *lock)
{
	struct ruby_process *ruby = ruby_process_of(vm);
	uint64_t thread = sample_section(sample, RUBY_THREAD)->address;

	(void)futex;
	if (!thread || !(ruby->gvl_owner ? sample_section(sample, RUBY_QUEUED)->tag
					 : learn_queue(ruby, thread)))
		return false;

	uint64_t ractor = vm_read_word(&vm->memory, thread + THREAD_RACTOR * WORD_SIZE);

	*lock = (struct vm_lock){ ractor ? ractor + ruby->gvl_owner : 0, .is_global = true };
	return true;
}

bool ruby_holds_lock(struct vm *vm, const struct sample *sample, const struct vm_lock_owner *owner)
{
	(void)vm;
	return owner->words[0] && owner->words[0] == sample_section(sample, RUBY_THREAD)->address;
}
