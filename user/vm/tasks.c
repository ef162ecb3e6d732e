#include "vm/tasks.h"

#include "base/intern.h"

/* More would say little that the next look will not. */
#define MOST_CHOSEN 256

void vm_tasks_deinit(struct vm_tasks *tasks)
{
	array_free(&tasks->calls);
	array_free(&tasks->all);
	block_cache_deinit(&tasks->blocks);
}

struct vm_choice vm_choice_among(size_t count)
{
	return (struct vm_choice){ .count = count, .weight = (uint32_t)(count / MOST_CHOSEN + 1) };
}

bool vm_tasks_choose(struct vm_tasks *tasks, struct vm_choice *choice, size_t *index)
{
	tasks->random = intern_mix(tasks->random + 1, choice->start);
	*index = choice->start + tasks->random % choice->weight;
	choice->start += choice->weight;
	return *index < choice->count;
}
