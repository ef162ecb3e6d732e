#include "sampler/wait_tick.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/log.h"
#include "base/macros.h"
#include "sampler/thread_copy.h"

/* With more targets than this, one pass over every task is cheaper than one over each target. */
#define FEW_TARGETS 16
/* The size of the kernel's buffer: a shorter read would leave statuses behind a description. */
#define READ_BYTES (8 * 64 * KIB)

/* With a pid of 0, over every task. Linux 6.0 and earlier take no other. */
static int link_iterator(int program, uint32_t pid)
{
	union bpf_iter_link_info only = { .task.pid = pid };
	LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = pid ? &only : NULL,
		    .iter_info_len = pid ? sizeof(only) : 0);

	return bpf_link_create(program, 0, BPF_TRACE_ITER, &options);
}

bool wait_tick_init(struct wait_tick *tick, const struct wait_tick_options *options,
		    struct error *error)
{
	void *board = mmap(NULL, sizeof(*tick->board), PROT_READ | PROT_WRITE, MAP_SHARED,
			   options->board, 0);

	*tick = (struct wait_tick){
		.options = *options,
		.board = board == MAP_FAILED ? NULL : board,
		.all_tasks = board == MAP_FAILED ? -1 : link_iterator(options->program, 0),
		.memory = -1,
	};
	if (!tick->board || tick->all_tasks < 0)
		return error_fail(error, "this kernel cannot list waiting threads: %m; leave out "
					 "--wall, --off-cpu and --async");
	tick->board->cgroup = options->cgroup;
	tick->sample =
		alloc_bytes(sizeof(struct sample) + options->settings.data_capacity + SAMPLE_PAGE);
	tick->statuses = alloc_bytes(READ_BYTES);
	return true;
}

void wait_tick_deinit(struct wait_tick *tick)
{
	if (tick->board)
		munmap(tick->board, sizeof(*tick->board));
	cleanup_fd(&tick->all_tasks);
	wait_weights_deinit(&tick->weights);
	array_free(&tick->targets);
	free(tick->sample);
	free(tick->statuses);
}

static bool open_memory(struct wait_tick *tick, const struct thread_status *thread)
{

	if (tick->memory_pid == thread->pid && tick->memory >= 0)
		return true;
	cleanup_fd(&tick->memory);
	/* The first thread may have exited. */
	tick->memory = open(SHORT_PATH("/proc/%u/mem", thread->tid), O_RDONLY | O_CLOEXEC);
	tick->memory_pid = thread->pid;
	if (tick->memory < 0 && (errno == EACCES || errno == EPERM))
		log_once(
			&tick->warned_forbidden,
			"cannot read the stacks of waiting threads in process %u: %m; give jitprof "
			"CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH",
			thread->pid);
	return tick->memory >= 0;
}

static void on_description(struct wait_tick *tick, const struct thread_description *description)
{
	const struct thread_status *status = &description->status;
	struct wait_weight weight = wait_weights_weigh(
		&tick->weights, wait_weights_find(&tick->weights, status), status);

	if (!weight.ticks || weight.is_repeat)
		return;
	tick->described = *status;
	thread_copy_begin(description, tick->sample);
	tick->kernel_size = tick->sample->data_size;
	tick->is_urgent = description->has_stack && open_memory(tick, status) &&
			  thread_copy_memory(description, &tick->options.settings, tick->memory,
					     tick->sample);
}

static bool send_repeat(struct wait_tick *tick, const struct thread_status *status, uint32_t ticks)
{
	const struct sample repeat = { .time = tick->now,
				       .pid = status->pid,
				       .tid = status->tid,
				       .kind = status->kind,
				       .weight = ticks,
				       .flags = SAMPLE_IS_REPEAT };

	return tick->handler(&repeat, false, tick->context);
}

/* If the thread has run since, only what the kernel gave can be trusted. */
static bool send_described(struct wait_tick *tick, const struct thread_status *status,
			   uint32_t ticks)
{
	if (status->kind == SAMPLE_ON_CPU || status->switches != tick->described.switches) {
		tick->sample->data_size = tick->kernel_size;
		tick->sample->stack_base = 0;
	}
	tick->sample->weight = ticks;
	tick->now = MAX(tick->now, (uint64_t)tick->sample->time);
	return tick->handler(tick->sample, tick->is_urgent, tick->context);
}

static void on_status(struct wait_tick *tick, const struct thread_status *latest)
{
	bool is_described = latest->tid == tick->described.tid;
	const struct thread_status *status = is_described ? &tick->described : latest;
	struct tracked_thread *thread = wait_weights_find(&tick->weights, status);
	struct wait_weight weight = wait_weights_weigh(&tick->weights, thread, status);
	uint32_t *mark = &tick->board->marks[status->tid % WAITING_MARKS];

	/* It is owed a stack, and so waits for the next tick. */
	if (weight.ticks && !weight.is_repeat && !is_described) {
		*mark = 0;
		return;
	}
	wait_weights_count(&tick->weights, thread, status, weight);
	tick->missed += weight.missed;
	if (weight.ticks && !(is_described ? send_described(tick, latest, weight.ticks)
					   : send_repeat(tick, status, weight.ticks))) {
		wait_weights_forget_stack(thread);
		tick->missed += weight.ticks;
	}
	*mark = wait_weights_next_mark(&tick->weights, thread);
	if (is_described)
		tick->described.tid = 0;
}

static void iterate(struct wait_tick *tick, int link)
{
	AUTO_CLOSE int iterator = bpf_iter_create(link);
	struct waiting_board *board = tick->board;

	board->attempts = board->described.status.tid = tick->described.tid = 0;
	for (uint32_t handled = board->descriptions; iterator >= 0;) {
		ssize_t size = read(iterator, tick->statuses, READ_BYTES);

		if (!size || (size < 0 && errno != EAGAIN))
			break;
		for (ssize_t i = 0; i < size / (ssize_t)sizeof(*tick->statuses); i++)
			on_status(tick, &tick->statuses[i]);
		if (handled != board->descriptions)
			on_description(tick, &board->described);
		handled = board->descriptions;
	}
}

/* Fails if there are many, or the scope is wide. */
static bool list_targets(struct wait_tick *tick)
{
	if (tick->options.targets < 0)
		return false;

	uint64_t changes = __atomic_load_n(tick->options.target_changes, __ATOMIC_ACQUIRE);

	/* Listing even one key looks at all of the map's buckets. */
	if (changes != tick->listed_changes) {
		tick->listed_changes = changes;
		tick->targets.count = 0;
		for (uint32_t pid = 0;
		     tick->targets.count <= FEW_TARGETS &&
		     !bpf_map_get_next_key(tick->options.targets, pid ? &pid : NULL, &pid);)
			*array_add(&tick->targets) = pid;
	}
	return tick->targets.count <= FEW_TARGETS;
}

void wait_tick_run(struct wait_tick *tick, uint64_t now, uint64_t end)
{
	bool is_done = list_targets(tick);

	tick->now = MIN(now, end - 1);
	wait_weights_begin_tick(&tick->weights, now, end);
	/* A thread that is seen twice in one tick weighs nothing the second time. */
	for (size_t i = 0; is_done && i < tick->targets.count; i++) {
		AUTO_CLOSE int link = link_iterator(tick->options.program, tick->targets.items[i]);

		is_done = link >= 0;
		if (is_done)
			iterate(tick, link);
	}
	if (!is_done)
		iterate(tick, tick->all_tasks);
	tick->missed += wait_weights_end_tick(&tick->weights);
	cleanup_fd(&tick->memory);
}
