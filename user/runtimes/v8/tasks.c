#include "runtimes/v8/tasks.h"

#include <unistd.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/log.h"
#include "runtimes/v8/running_task.h"

#define __noinline static
#include "runtimes/v8_await.h"

/* What one try has seen of the old generation serves further tries for this long. */
#define LONGEST_LOOK (200 * MILLISECOND)
/* An isolate that is starting, or collecting, may have an odd shape for a while. */
#define LONGEST_LEARNING SECOND
#define LONGEST_POSTPONEMENT (150 * MILLISECOND)
#define QUICKLY_SCANNED 8 /* pages */
/* Few tasks start within this long. */
#define INSTANT (2 * MILLISECOND)
#define MOST_ISOLATES 1024
#define GENERATOR_CLOSED (-1)

struct reading {
	struct v8_await_walk walk;
	struct block_source snapshot;
};

/* One call of a chain, as the heap has it. */
struct link {
	uint64_t generator;
	uint64_t function;
	uint64_t position;
};

struct chain {
	uint32_t weight;
	bool is_whole;
	size_t first, count; /* of the links */
};

struct look {
	struct v8_process *v8;
	struct v8_tasks *tasks;
	struct vm_tasks *out;
	struct reading reading;
	ARRAY(uint64_t) leaves;
	ARRAY(struct link) links;
	ARRAY(struct chain) chains;
};

static __always_inline bool v8_await_read(struct v8_await_walk *walk, void *out, __u32 size,
					  __u64 address)
{
	return block_source_read(&CONTAINER_OF(walk, struct reading, walk)->snapshot, address, out,
				 size);
}

static void take_snapshot(struct look *look)
{
	look->reading.snapshot = vm_block_source(&look->v8->vm.memory, &look->out->blocks);
}

static struct v8_await_layout await_layout_of(const struct v8_layout *layout)
{
	const struct v8_types *types = &layout->types;

	return (struct v8_await_layout){
		.function = (uint16_t)types->function,
		.promise = (uint16_t)types->promise,
		.capability = (uint16_t)types->capability,
		.reaction = (uint16_t)types->reaction,
		.fulfill_job = (uint16_t)types->fulfill_job,
		.reject_job = (uint16_t)types->reject_job,
		.async_function = (uint16_t)types->async_function,
		.async_generator = (uint16_t)types->async_generator,
		.function_shared = (uint8_t)layout->function_shared,
		.reaction_handler = (uint8_t)layout->reaction_handler,
	};
}

static void destroy(struct v8_tasks *tasks)
{
	v8_pages_deinit(&tasks->pages);
	idmap_deinit(&tasks->marks);
	free(tasks);
}

void v8_tasks_forget_all(struct v8_process *v8)
{
	for (EACH_VALUE(tasks, &v8->tasks))
		destroy(tasks);
	array_free(&v8->tasks);
}

void v8_tasks_meet(struct v8_process *v8)
{
	const struct v8_thread *thread = v8->scripts.thread;

	for (size_t i = 0; i < v8->tasks.count; i++) {
		struct v8_tasks *tasks = v8->tasks.items[i];

		if (tasks->tid == thread->tid && tasks->root == thread->root)
			return;
		/* A later worker may have the address of an earlier one's isolate. */
		if (tasks->root == thread->root) {
			destroy(tasks);
			array_remove(&v8->tasks, i, 1);
			break;
		}
	}
	if (v8->tasks.count < MOST_ISOLATES && v8_isolate_is_at(&v8->heap, thread->root))
		*array_add(&v8->tasks) =
			alloc_copy(&(struct v8_tasks){ thread->tid, thread->root, thread->cgroup },
				   sizeof(struct v8_tasks));
}

/* The position of the generator that the walk has read; 0 unless it is suspended in an `await`. */
static uint32_t position_of(const struct v8_await_walk *walk)
{
	const struct v8_generator *generator = &walk->generator;

	return v8_smi(generator->continuation) >= 0 && generator->is_awaiting &&
			       v8_is_smi(generator->position)
		       ? (uint32_t)v8_smi(generator->position)
		       : 0;
}

static bool enter(struct v8_await_walk *walk, uint64_t generator)
{
	if (!v8_await_enter(walk, generator))
		return false;
	walk->has_failed = false;
	walk->reaction = v8_first_reaction(walk, walk->generator.promise);
	return true;
}

static bool find_awaiter(struct v8_await_walk *walk)
{
	for (size_t i = 0; i < V8_MOST_AWAIT_STEPS && v8_await_step(walk); i++)
		if (walk->found)
			return true;
	return false;
}

static void mark_awaiter(struct look *look)
{
	struct v8_await_walk *walk = &look->reading.walk;

	if (find_awaiter(walk) && position_of(walk))
		idmap_set(&look->tasks->marks, walk->found, (void *)(uintptr_t)position_of(walk));
}

static bool awaits_another(const struct look *look, uint64_t generator, uint32_t position)
{
	return position && (uintptr_t)idmap_get(&look->tasks->marks, generator) == position;
}

/* An async function that has returned still looks as if it ran, until its promise is settled. */
static bool has_ended(struct v8_await_walk *walk)
{
	if (v8_smi(walk->generator.continuation) >= 0)
		return false;
	if (v8_await_type(walk, walk->found) == walk->layout.async_generator)
		return v8_smi(walk->generator.continuation) == GENERATOR_CLOSED;
	return v8_await_type(walk, walk->generator.promise) == walk->layout.promise &&
	       v8_await_field(walk, walk->generator.promise, V8_PROMISE_FLAGS) & V8_PROMISE_STATUS;
}

/* Returns whether it is still a candidate. */
static bool visit(struct look *look, struct v8_candidate *candidate)
{
	struct v8_await_walk *walk = &look->reading.walk;

	if (!enter(walk, candidate->pointer) || has_ended(walk))
		return false;
	candidate->position = position_of(walk);
	if (candidate->position)
		mark_awaiter(look);
	candidate->look = walk->has_failed ? 0 : look->tasks->look;
	return true;
}

static void visit_all(struct look *look, struct v8_page_set *pages, bool is_young)
{
	take_snapshot(look);
	for (EACH_VALUE(page, &pages->all)) {
		size_t kept = 0;

		for (EACH(candidate, &page->candidates))
			if ((!is_young && candidate->look == look->tasks->look) ||
			    visit(look, candidate))
				page->candidates.items[kept++] = *candidate;
		page->candidates.count = kept;
	}
}

/* Its samples stand for the calls that await it. */
static void mark_running(struct look *look)
{
	uint64_t slot = v8_isolate_microtask_slot(&look->tasks->isolate);

	if (v8_await_begin_job(&look->reading.walk, vm_read_word(&look->v8->vm.memory, slot)))
		mark_awaiter(look);
}

static void add_leaves(struct look *look, const struct v8_page_set *pages)
{
	for (EACH_VALUE(page, &pages->all))
		for (EACH(candidate, &page->candidates))
			if (!awaits_another(look, candidate->pointer, candidate->position))
				*array_add(&look->leaves) = candidate->pointer;
}

/* Adds its links. It has none if it is not suspended. */
static struct chain read_chain(struct look *look, uint64_t leaf)
{
	struct v8_await_walk *walk = &look->reading.walk;
	struct chain chain = { .first = look->links.count };

	if (!enter(walk, leaf))
		return chain;
	while (position_of(walk) && chain.count < VM_TASK_DEPTH) {
		*array_add(&look->links) =
			(struct link){ walk->found, walk->generator.function, position_of(walk) };
		chain.count++;
		if (!find_awaiter(walk)) {
			chain.is_whole = !walk->reaction;
			break;
		}
	}
	return chain;
}

static void choose_chains(struct look *look)
{
	struct vm_choice choice = vm_choice_among(look->leaves.count);

	for (size_t i; vm_tasks_choose(look->out, &choice, &i);) {
		struct chain chain = read_chain(look, look->leaves.items[i]);

		chain.weight = choice.weight;
		if (chain.count &&
		    !awaits_another(look, look->leaves.items[i],
				    (uint32_t)look->links.items[chain.first].position))
			*array_add(&look->chains) = chain;
	}
}

static bool is_unchanged(struct look *look, const struct chain *chain)
{
	struct chain again = read_chain(look, look->links.items[chain->first].generator);

	look->links.count = again.first;
	return again.count == chain->count && again.is_whole == chain->is_whole &&
	       !memcmp(look->links.items + chain->first, look->links.items + again.first,
		       chain->count * sizeof(struct link));
}

static struct v8_identity identify(struct look *look, const struct link *link)
{
	struct v8_await_walk *walk = &look->reading.walk;
	const struct v8_layout *layout = look->v8->heap.layout;
	uint64_t shared = v8_await_field(walk, link->function, (uint64_t)layout->function_shared);
	uint64_t script = v8_await_field(walk, shared, (uint64_t)layout->shared_script);

	return (struct v8_identity){
		.shared = shared,
		.script_id = (uint32_t)v8_smi(v8_await_field(walk, script, V8_SCRIPT_ID)),
		.script_place = (uint32_t)script,
		.literal = (uint32_t)v8_await_field(
			walk, shared, (uint64_t)layout->shared_script + V8_LITERAL_AFTER_SCRIPT),
		.bytecode_offset = (uint32_t)link->position,
	};
}

/* Objects keep their places between collections, so what was read holds if there has been none. */
static bool confirm_chains(struct look *look)
{
	AUTO_FREE struct v8_identity *identities =
		alloc_zeroed(look->links.count + 1, sizeof(*identities));

	take_snapshot(look);
	for (EACH(chain, &look->chains))
		chain->count = is_unchanged(look, chain) ? chain->count : 0;
	for (size_t i = 0; i < look->links.count; i++)
		identities[i] = identify(look, &look->links.items[i]);
	if (v8_pages_are_stale(&look->tasks->pages, &look->tasks->isolate))
		return false;
	for (EACH(chain, &look->chains)) {
		for (size_t i = 0; i < chain->count; i++)
			*array_add(&look->out->calls) =
				v8_suspended_call(look->v8, &identities[chain->first + i]);
		if (chain->count)
			vm_tasks_add(look->out, (struct vm_task){ .weight = chain->weight,
								  .tid = look->tasks->tid,
								  .is_whole = chain->is_whole });
		else
			look->out->torn += chain->weight;
	}
	return true;
}

static void deinit_look(struct look *look)
{
	array_free(&look->leaves);
	array_free(&look->links);
	array_free(&look->chains);
}

/*
 * The next collection will leave few young objects to scan. To wait for it would favour the moments
 * at which the thread is busy, unless it always is.
 */
static bool should_await_collection(struct v8_tasks *tasks, const struct v8_thread *thread,
				    uint64_t now)
{
	if (!thread->busy_since || now < thread->busy_since + LONGEST_POSTPONEMENT ||
	    !v8_pages_have_more_new(&tasks->pages, &tasks->isolate, QUICKLY_SCANNED))
		return false;
	tasks->postponed = tasks->postponed ?: now;
	return now < tasks->postponed + LONGEST_POSTPONEMENT;
}

enum moment {
	MOMENT_UNFIT,
	MOMENT_PLAIN,
	MOMENT_AFTER_COLLECTION,
};

static enum moment judge_moment(struct v8_tasks *tasks, const struct v8_thread *thread,
				uint64_t now)
{
	uint32_t collections = tasks->pages.collections;
	bool has_just_tried = now < tasks->tried + INSTANT;

	tasks->tried = now;
	if (!v8_pages_note_collections(&tasks->pages, &tasks->isolate))
		return MOMENT_UNFIT;
	if (collections != tasks->pages.collections) {
		tasks->postponed = 0;
		if (has_just_tried)
			return MOMENT_AFTER_COLLECTION;
	}
	return should_await_collection(tasks, thread, now) ? MOMENT_UNFIT : MOMENT_PLAIN;
}

static bool try_look(struct v8_process *v8, struct v8_tasks *tasks, struct vm_tasks *out,
		     uint64_t now)
{
	CLEANUP(deinit_look)
	struct look look = { v8, tasks, out,
			     .reading.walk.layout = await_layout_of(v8->heap.layout) };

	v8_enter_thread(v8, (struct v8_thread){ .tid = tasks->tid,
						.met = now,
						.cgroup = tasks->cgroup,
						.root = tasks->root });

	enum moment moment = judge_moment(tasks, v8->scripts.thread, now);

	if (moment == MOMENT_UNFIT || !v8_pages_update_old(&tasks->pages, &tasks->isolate, now))
		return false;
	if (now > tasks->began + LONGEST_LOOK || tasks->losses != tasks->pages.losses) {
		idmap_deinit(&tasks->marks);
		tasks->marks = (struct idmap){ 0 };
		tasks->losses = tasks->pages.losses;
		tasks->began = now;
		tasks->look++;
	}
	visit_all(&look, &tasks->pages.old, false);
	if (v8_pages_are_stale(&tasks->pages, &tasks->isolate) ||
	    !v8_pages_update_young(&tasks->pages, &tasks->isolate,
				   moment == MOMENT_AFTER_COLLECTION))
		return false;
	visit_all(&look, &tasks->pages.young, true);
	mark_running(&look);
	add_leaves(&look, &tasks->pages.old);
	add_leaves(&look, &tasks->pages.young);
	choose_chains(&look);
	if (!confirm_chains(&look))
		return false;
	tasks->began = tasks->postponed = 0;
	return true;
}

/* BPF finds a thread's current microtask from the page that any of its functions is in. */
static void ask_for_awaiters(struct v8_process *v8, const struct v8_isolate *isolate)
{
	struct v8_capture *capture = (void *)v8->vm.capture.layout;

	capture->awaits = await_layout_of(v8->heap.layout);
	capture->has_page_records = v8->heap.layout->has_page_records;
	capture->page_collector = (uint8_t)isolate->page_collector;
	capture->microtask = (int32_t)(v8_isolate_microtask_slot(isolate) - isolate->collector);
}

static void learn_isolate(struct v8_process *v8, struct v8_tasks *tasks, uint64_t now)
{
	const struct v8_layout *layout = v8->heap.layout;

	tasks->first_try = tasks->first_try ?: now;
	tasks->is_known =
		v8->scripts.list && layout->types.async_function &&
		v8_isolate_init(&tasks->isolate, &v8->heap, tasks->root, v8->scripts.list);
	if (tasks->is_known)
		ask_for_awaiters(v8, &tasks->isolate);
	else if (now > tasks->first_try + LONGEST_LEARNING)
		log_once(
			&v8->warned_tasks,
			"--async cannot list the tasks of process %d: its build of V8 %d.%d has an "
			"unusual layout; use --wall",
			v8->vm.process->proc.pid, layout->major, layout->minor);
}

static void forget_ended(struct v8_process *v8)
{
	const struct proc *proc = &v8->vm.process->proc;

	for (size_t i = v8->tasks.count; i--;) {
		struct v8_tasks *tasks = v8->tasks.items[i];

		if (v8_isolate_is_at(&v8->heap, tasks->root) &&
		    (tasks->tid == (uint32_t)proc->pid ||
		     !faccessat(proc->leader, SHORT_PATH("task/%u", tasks->tid), F_OK, 0)))
			continue;
		destroy(tasks);
		array_remove(&v8->tasks, i, 1);
	}
}

enum vm_look v8_list_tasks(struct vm *vm, struct vm_tasks *out)
{
	struct v8_process *v8 = CONTAINER_OF(vm, struct v8_process, vm);
	uint64_t now = clock_now(vm->context->clock);

	forget_ended(v8);
	for (EACH_VALUE(tasks, &v8->tasks)) {
		if (!tasks->is_known)
			learn_isolate(v8, tasks, now);
		if (tasks->is_known && !try_look(v8, tasks, out, now))
			return VM_LOOK_AGAIN;
	}
	return VM_LOOK_DONE;
}
