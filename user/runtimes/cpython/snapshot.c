#include "runtimes/cpython/snapshot.h"

#include "runtimes/cpython/functions.h"

#define MOST_ENTRIES 65536
#define MOST_CLASSES 256
#define LONGEST_NAME 32
/* The chains of one batch share their snapshots, and yet those are only moments apart. */
#define BATCH 16
#define MOST_READINGS 4
/* A list is stale once one in so many of its tasks has gone. A look makes only a few more. */
#define STALE_SHARE 16
#define MOST_STALE_LISTS 2

struct cpython_snapshot *cpython_snapshot_create(struct cpython_process *python,
						 struct vm_tasks *tasks)
{
	struct cpython_snapshot *snapshot = alloc_one(struct cpython_snapshot);

	snapshot->python = python;
	snapshot->tasks = tasks;
	snapshot->walk.layout = python->build->layout;
	snapshot->chain.asyncio = cpython_capture_of(python)->asyncio;
	snapshot->chain.code_type = cpython_capture_of(python)->code_type + python->vm.bias;
	cpython_snapshot_renew(snapshot);
	return snapshot;
}

void cpython_snapshot_destroy(struct cpython_snapshot *snapshot)
{
	array_free(&snapshot->types);
	free(snapshot);
}

void cpython_snapshot_renew(struct cpython_snapshot *snapshot)
{
	struct cpython_walk *walk = &snapshot->walk;

	snapshot->source = vm_block_source(&snapshot->python->vm.memory, &snapshot->tasks->blocks);
	walk->identity.code = walk->window_size = walk->file_address = 0;
}

enum cpython_kind cpython_snapshot_kind(struct cpython_snapshot *snapshot, uint64_t object)
{
	return cpython_kind_of(&snapshot->chain.kinds, &snapshot->walk, object);
}

static bool is_text(struct cpython_walk *walk, uint64_t string, const char *text)
{
	char found[LONGEST_NAME];
	uint32_t size = (uint32_t)strlen(text);

	return size <= sizeof(found) && cpython_first_field(walk, string) == size &&
	       cpython_read(walk, found, size, string + walk->layout.text_ascii_size) &&
	       !memcmp(found, text, size);
}

uint64_t cpython_snapshot_look_up(struct cpython_snapshot *snapshot, uint64_t dict,
				  const char *name)
{
	struct cpython_walk *walk = &snapshot->walk;
	struct cpython_entries entries = cpython_find_entries(walk, dict);

	for (uint64_t i = 0; i < entries.count && i < MOST_ENTRIES; i++)
		if (is_text(walk,
			    cpython_read_word(walk, entries.address + (i + 1) * entries.size - 16),
			    name))
			return cpython_entry_value(walk, &entries, i);
	return 0;
}

/* A class has a dict of weak references to those that derive from it. */
void cpython_snapshot_set_task_class(struct cpython_snapshot *snapshot, uint64_t type)
{
	struct cpython_addresses *types = &snapshot->types;
	struct cpython_walk *walk = &snapshot->walk;

	types->count = 0;
	*array_add(types) = type;
	for (size_t next = 0; next < types->count; next++) {
		uint64_t dict =
			cpython_read_word(walk, types->items[next] + walk->layout.type_subclasses);
		struct cpython_entries entries = cpython_find_entries(walk, dict);

		for (size_t i = 0; i < entries.count && i < 2UL * MOST_CLASSES; i++) {
			uint64_t subclass =
				cpython_first_field(walk, cpython_entry_value(walk, &entries, i));

			if (subclass && types->count < MOST_CLASSES)
				*array_add(types) = subclass;
		}
	}
}

/* What has been freed keeps its type, but has no references. Only a build with a GIL has one count.
 */
bool cpython_snapshot_is_task(struct cpython_snapshot *snapshot, uint64_t object)
{
	uint8_t type = snapshot->walk.layout.object_type;

	return cpython_addresses_have(&snapshot->types,
				      cpython_snapshot_word(snapshot, object + type)) &&
	       (type > 8 || cpython_snapshot_word(snapshot, object));
}

static void add_chain(struct cpython_snapshot *snapshot, uint32_t weight)
{
	struct cpython_walk *walk = &snapshot->walk;
	struct vm_tasks *tasks = snapshot->tasks;

	/* Before 3.12, only its texts tell a code object from the last one at its address. */
	for (size_t i = 0; walk->layout.minor < 12 && i < walk->count; i++) {
		struct cpython_texts texts = { .identity = snapshot->steps[i].identity };

		if (snapshot->steps[i].kind == CPYTHON_CALL &&
		    cpython_read_texts(walk, &texts, snapshot->chain.code_type))
			snapshot->steps[i].identity = texts.identity;
	}
	array_reserve(&tasks->calls, tasks->calls.count + walk->count);
	tasks->calls.count += cpython_chain_calls(snapshot->python, snapshot->steps, walk->count,
						  tasks->calls.items + tasks->calls.count);

	bool is_whole = snapshot->steps[walk->count - 1].kind == CPYTHON_CHAIN_END;

	vm_tasks_add(tasks, (struct vm_task){ .weight = weight, .is_whole = is_whole });
}

struct unconfirmed {
	uint64_t task;
	uint64_t hash; /* of its last reading; 0 if that failed */
};

/* Returns whether the task must be read again. */
static bool read_again(struct cpython_snapshot *snapshot, struct unconfirmed *chain,
		       cpython_chain_reader *read, uint32_t weight)
{
	uint64_t last = chain->hash;

	snapshot->walk.count = 0;
	chain->hash = 0;
	if (!cpython_snapshot_is_task(snapshot, chain->task)) {
		snapshot->vanished++;
		return false;
	}

	enum cpython_reading reading = read(snapshot, chain->task);

	if (reading != CPYTHON_READ)
		return reading == CPYTHON_CHANGING;
	chain->hash = intern_hash(snapshot->steps, snapshot->walk.count * sizeof(*snapshot->steps));
	if (chain->hash != last)
		return true;
	add_chain(snapshot, weight);
	return false;
}

bool cpython_snapshot_add_chains(struct cpython_snapshot *snapshot,
				 const struct cpython_addresses *tasks, cpython_chain_reader *read)
{
	struct vm_choice choice = vm_choice_among(tasks->count);
	uint8_t *stale_lists = &snapshot->python->stale_lists;

	snapshot->vanished = 0;
	for (bool has_more = true; has_more;) {
		struct unconfirmed batch[BATCH];
		size_t count = 0, index;

		while (count < BATCH &&
		       (has_more = vm_tasks_choose(snapshot->tasks, &choice, &index)))
			batch[count++] = (struct unconfirmed){ .task = tasks->items[index] };
		for (int reading = 0; reading < MOST_READINGS && count; reading++) {
			cpython_snapshot_renew(snapshot);
			for (size_t i = count; i--;)
				if (!read_again(snapshot, &batch[i], read, choice.weight))
					batch[i] = batch[--count];
		}
		snapshot->tasks->torn += count * choice.weight;
	}

	/* Others have started in place of those, and are not on the list. */
	size_t lost = snapshot->vanished * choice.weight;

	if (lost * STALE_SHARE > tasks->count && ++*stale_lists <= MOST_STALE_LISTS)
		return false;
	snapshot->tasks->torn += lost;
	return true;
}
