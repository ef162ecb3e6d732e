#include "record/task_sampler.h"

#include <stdio.h>

#include "base/file.h"
#include "base/log.h"
#include "base/worker.h"

/* The looks at all processes together take at most one part in so many of a CPU. */
#define CPU_SHARE 15
/* A costly look is paid for over about so many, lest one of them weigh too much. */
#define INSTALMENTS 8
#define RETRY_PAUSE MILLISECOND
/* Once it has cost this much, a look is tried again only within the share. */
#define MOST_DEBT (400 * MILLISECOND)
#define LONGEST_RETRYING (2 * SECOND)
#define LONGEST_LATENESS (500 * MILLISECOND)

struct task_source {
	struct vm *vm;
	uint64_t counted; /* the ticks that its looks have stood for */
	uint64_t due;
	uint64_t first_try; /* of the look that is due; or 0 */
	uint64_t late;	    /* the ticks that jitprof has slept through since the last look */
	uint64_t debt;	    /* CPU time that pauses have yet to make up for */
	uint64_t weight;    /* of the tasks that the last look found */
	bool warned_large;
	struct task_source *next; /* in its process */
	struct sample header;	  /* of a sample of its process */
};

static void on_release(struct tracker_observer *observer, struct process *process)
{
	struct task_sampler *sampler = CONTAINER_OF(observer, struct task_sampler, observer);
	struct task_source *source = idmap_get(&sampler->by_serial, process->serial);

	for (struct task_source *next; source; source = next) {
		size_t i = 0;

		while (sampler->sources.items[i] != source)
			i++;
		array_remove(&sampler->sources, i, 1);
		next = source->next;
		free(source);
	}
	idmap_remove(&sampler->by_serial, process->serial);
}

void task_sampler_init(struct task_sampler *sampler, struct vm_table *vms,
		       struct resolver *resolver, resolved_sample_handler *handler, void *context)
{
	*sampler = (struct task_sampler){
		{ .on_release = on_release }, vms, resolver, handler, context
	};
}

void task_sampler_deinit(struct task_sampler *sampler)
{
	array_free(&sampler->sources);
	idmap_deinit(&sampler->by_serial);
	vm_tasks_deinit(&sampler->tasks);
}

void task_sampler_start(struct task_sampler *sampler, uint64_t start, uint64_t end, uint64_t period)
{
	sampler->start = sampler->random = sampler->tasks.random = start;
	sampler->end = end;
	sampler->period = period;
	worker_ask_for_short_slices();
}

static void remark_on_unread(struct task_sampler *sampler, const struct process *process,
			     const struct sample *sample)
{
	runtime_set left = process->runtimes & ~sampler->remarked;

	for (const struct runtime *runtime; (runtime = runtime_next(&left));) {
		const char *thread = runtime->unread_tasks_thread ?: "";

		if (!runtime->unread_tasks ||
		    strncmp(sample->thread_name, thread, strlen(thread)) != 0)
			continue;
		log_line("--async cannot list the %s of process %d; only those that have a thread "
			 "are sampled",
			 runtime->unread_tasks, process->proc.pid);
		sampler->remarked |= runtime_as_set(runtime);
	}
}

/* Counts the tick that `time` is in. */
static uint64_t ticks_by(const struct task_sampler *sampler, uint64_t time)
{
	return clock_before(time, sampler->start) / sampler->period + 1;
}

static struct task_source *find_source(struct task_sampler *sampler, struct vm *vm, uint64_t time)
{
	struct task_source *first = idmap_get(&sampler->by_serial, vm->process->serial);
	struct task_source *source = first;

	while (source && source->vm != vm)
		source = source->next;
	if (source)
		return source;
	source = *array_add(&sampler->sources) = alloc_one(struct task_source);
	*source = (struct task_source){
		.vm = vm, .counted = ticks_by(sampler, time) - 1, .due = time, .next = first
	};
	idmap_set(&sampler->by_serial, vm->process->serial, source);
	return source;
}

void task_sampler_meet(struct task_sampler *sampler, struct process *process,
		       const struct sample *sample)
{
	if (!sampler->end || sample->flags & SAMPLE_IS_REPEAT)
		return;
	remark_on_unread(sampler, process, sample);
	for (struct vm *vm = process->vms; vm; vm = vm->next)
		if (vm->reader->list_tasks)
			find_source(sampler, vm, sample->time)->header = *sample;
}

static uint64_t draw_below(struct task_sampler *sampler, uint64_t limit)
{
	sampler->random = intern_mix(sampler->random + 1, limit);
	return sampler->random % limit;
}

/* Looks at even intervals could keep step with the target's timers. */
static void plan_next(struct task_sampler *sampler, struct task_source *source)
{
	uint64_t share = CPU_SHARE * sampler->sources.count;
	uint64_t pause = source->debt * share / INSTALMENTS;
	uint64_t ticks = MAX((pause * 3 / 4 + draw_below(sampler, pause / 2 + sampler->period)) /
				     sampler->period,
			     1);

	source->debt = clock_before(source->debt, ticks * sampler->period / share);
	source->due = sampler->start + (source->counted + ticks - 1) * sampler->period +
		      draw_below(sampler, sampler->period);
	source->first_try = source->late = 0;
}

static void set_thread(struct sample *sample, const struct proc *proc, uint32_t tid)
{
	char name[sizeof(sample->thread_name) + 1];

	if (sample->tid == tid)
		return;
	sample->tid = tid;
	if (!tid ||
	    !file_read_text(proc->leader, SHORT_PATH("task/%u/comm", tid), name, sizeof(name)))
		strcpy(name, "[no thread]");
	snprintf(sample->thread_name, sizeof(sample->thread_name), "%.*s", (int)strcspn(name, "\n"),
		 name);
}

static void hand_over(struct task_sampler *sampler, struct task_source *source, uint64_t time,
		      uint64_t ticks)
{
	const struct vm_tasks *tasks = &sampler->tasks;
	size_t first = 0;

	source->header.time = time;
	source->header.kind = SAMPLE_AWAITING;
	source->header.data_size = 0;
	source->weight = 0;
	for (EACH(task, &tasks->all)) {
		set_thread(&source->header, &source->vm->process->proc, task->tid);

		struct resolved_sample resolved = resolver_resolve_task(
			sampler->resolver, &source->header, source->vm, tasks->calls.items + first,
			task->end - first, task->is_whole);

		resolved.ticks = ticks;
		resolved.weight = ticks * task->weight;
		if (ticks)
			sampler->handler(&resolved, sampler->context);
		source->weight += task->weight;
		first = task->end;
	}
	sampler->samples += ticks * source->weight;
	sampler->losses.torn += ticks * tasks->torn;
}

/* Its samples are from before `limit`. It leaves `first_try` set if it is to be tried again. */
static void look(struct task_sampler *sampler, struct task_source *source, uint64_t limit,
		 uint64_t patience)
{
	uint64_t began = clock_now(sampler->vms->context.clock),
		 cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
	uint64_t time = MIN(began, limit - 1);
	uint64_t ticks = clock_before(ticks_by(sampler, time), source->counted);
	enum vm_look outcome = vm_list_tasks(source->vm, &sampler->tasks);

	source->late += clock_before(began, source->due + LONGEST_LATENESS) / sampler->period;
	source->first_try = source->first_try ?: began;

	/* After long retrying, a look may succeed only because the target has become calm. */
	uint64_t retried = clock_before(began, source->first_try + LONGEST_LATENESS);
	uint64_t late = MIN(MAX(source->late, retried / sampler->period), ticks);
	uint64_t weight = source->weight;

	late = outcome == VM_LOOK_DONE ? late : ticks;
	if (outcome == VM_LOOK_DONE)
		hand_over(sampler, source, time, ticks - late);
	else if (outcome == VM_LOOK_TOO_LARGE)
		log_once(&source->warned_large,
			 "process %d has too many tasks to list, so they are not sampled",
			 source->vm->process->proc.pid);
	vm_table_refresh(sampler->vms, source->vm->process);
	cpu = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu;
	source->debt += cpu;
	if (outcome == VM_LOOK_AGAIN && began < source->first_try + patience) {
		source->due = began + cpu + RETRY_PAUSE +
			      (source->debt > MOST_DEBT ? cpu * CPU_SHARE : 0);
		return;
	}
	/* How many tasks there were can only be guessed, and a loss must never read as none. */
	weight = MAX(weight, source->weight);
	sampler->losses.missed += late * MAX(weight, outcome != VM_LOOK_DONE);
	source->counted += ticks;
	plan_next(sampler, source);
}

static bool is_running(const struct task_source *source)
{
	return source->vm->process->ended == PROCESS_RUNNING;
}

uint64_t task_sampler_next_due(const struct task_sampler *sampler)
{
	uint64_t due = UINT64_MAX;

	for (EACH_VALUE(source, &sampler->sources))
		if (is_running(source))
			due = MIN(due, source->due);
	return due < sampler->end ? due : UINT64_MAX;
}

void task_sampler_run(struct task_sampler *sampler, uint64_t gate)
{
	for (EACH_VALUE(source, &sampler->sources)) {
		uint64_t now = clock_now(sampler->vms->context.clock);

		if (is_running(source) && source->due <= now && now < MIN(gate, sampler->end))
			look(sampler, source, UINT64_MAX, LONGEST_RETRYING);
	}
}

void task_sampler_stop(struct task_sampler *sampler, uint64_t end)
{
	const struct timespec pause = clock_to_timespec(RETRY_PAUSE);

	for (EACH_VALUE(source, &sampler->sources)) {
		if (!sampler->end || !is_running(source) ||
		    ticks_by(sampler, end - 1) <= source->counted)
			continue;
		source->due = MIN(source->due, end);
		source->first_try = 0;
		do
			look(sampler, source, end, LONGEST_LATENESS / sampler->sources.count);
		while (source->first_try && !nanosleep(&pause, NULL));
	}
	sampler->end = 0;
}
