/* The main interpreter's GIL. No symbol leads to it, so it is known by its shape. */
#include "runtimes/cpython/process.h"

/* It is inside _PyRuntime. */
#define LARGEST_RUNTIME MIB
/* Two conditions and two mutexes, at their largest. A waiter sleeps on a word in one of them. */
#define PRIMITIVES_SIZE 192
#define THREAD_INTERPRETER 16

/* The primitives follow. */
struct gil {
	uint64_t interval; /* in microseconds */
	uint64_t last_holder;
	uint32_t is_locked;
	uint64_t switches;
};

/* Gives 0 unless the futex is in it. */
static uint64_t find_by_shape(struct cpython_process *python, uint64_t futex)
{
	struct vm_memory *memory = &python->vm.memory;
	uint64_t words[(PRIMITIVES_SIZE + sizeof(struct gil)) / 8];
	uint64_t start = futex / 8 * 8 - sizeof(words);

	if (futex - python->vm.bias - cpython_capture_of(python)->runtime > LARGEST_RUNTIME ||
	    !vm_read(memory, start, words, sizeof(words)))
		return 0;

	uint64_t interpreter = cpython_find_main_interpreter(python);

	for (size_t i = 0; interpreter && i <= PRIMITIVES_SIZE / 8; i++) {
		struct gil gil;

		memcpy(&gil, words + i, sizeof(gil));
		if (gil.interval && gil.interval <= UINT32_MAX && gil.is_locked <= 1 &&
		    gil.last_holder &&
		    vm_read_word(memory, gil.last_holder + THREAD_INTERPRETER) == interpreter)
			return start + 8 * i;
	}
	return 0;
}

bool cpython_find_gil(struct vm *vm, const struct sample *sample, uint64_t futex,
		      struct vm_lock *lock)
{
	struct cpython_process *python = cpython_process_of(vm);

	(void)sample;
	python->gil = python->gil ?: find_by_shape(python, futex);
	if (!python->gil || futex - python->gil - sizeof(struct gil) >= PRIMITIVES_SIZE)
		return false;
	*lock = (struct vm_lock){ .owner = python->gil + offsetof(struct gil, last_holder),
				  .is_global = true };
	return true;
}

bool cpython_holds_gil(struct vm *vm, const struct sample *sample,
		       const struct vm_lock_owner *owner)
{
	uint64_t last_holder = owner->words[0];
	bool is_locked = (uint32_t)owner->words[1] == 1;
	uint64_t id = cpython_process_of(vm)->build->layout.thread_id;

	(void)sample;
	return is_locked && owner->thread_block &&
	       owner->thread_block - vm_read_word(&vm->memory, last_holder + id) <=
		       ARCH_PTHREAD_REACH;
}
