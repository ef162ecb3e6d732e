#include "sampler/sampler.h"

#include <bpf/libbpf.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/descriptors.h"
#include "base/log.h"
#include "base/macros.h"
#include "proc/cgroup.h"
#include "sampler.skel.h"
#include "sampler/direct_map.h"
#include "sampler/requirements.h"
#include "sampler/standby.h"
#include "sampler/swap_in.h"
#include "sampler/tick_reads.h"
#include "sampler/wait_sampler.h"

/* For maps, programs and links. Each CPU takes one more. */
#define DESCRIPTORS 48

struct sampler {
	struct sampler_bpf *bpf;
	struct ring_buffer *ring;
	struct perf perf;
	struct standby standby; /* its lock guards the ring, `perf` and the next three */
	sample_handler *handler;
	void *context;
	size_t budget; /* bytes left to read in this batch */
	struct swap_in swap_in;
	struct kernel_names kernel_names;
	enum sampler_mode mode;
	struct wait_sampler *waits; /* or NULL */
	uint64_t cgroup;	    /* the id of the scope's */
	uint64_t late;
	uint64_t period;
	uint64_t cpu_changes;	 /* that have been acted on */
	uint64_t throttled_time; /* while a process in the scope was running */
	uint64_t window;	 /* the first whose dropped samples have not been taken */
};

static int deliver(void *context, void *data, size_t size)
{
	struct sampler *sampler = context;

	swap_in_request(&sampler->swap_in, data);
	sampler->handler(data, sampler->context);
	sampler->budget -= MIN(size, sampler->budget);
	/* libbpf would go on for as long as samples keep coming. */
	return sampler->budget ? 0 : -EAGAIN;
}

static void read_ring(struct sampler *sampler, size_t budget, sample_handler *handler,
		      void *context)
{
	sampler->handler = handler;
	sampler->context = context;
	sampler->budget = MIN(budget, bpf_map__max_entries(sampler->bpf->maps.samples));
	if (budget)
		ring_buffer__consume(sampler->ring);
}

static bool rescue(struct standby *standby)
{
	struct sampler *sampler = CONTAINER_OF(standby, struct sampler, standby);

	read_ring(sampler, standby_room(standby), standby_keep, standby);
	return perf_empty_buffers(&sampler->perf);
}

static void catch_up_with_kernel(struct kernel_names *names)
{
	struct sampler *sampler = CONTAINER_OF(names, struct sampler, kernel_names);

	worker_lock(&sampler->standby.worker);
	sampler->standby.has_events |= perf_empty_buffers(&sampler->perf);
	kernel_names_take_changes(names, &sampler->perf.pending);
	worker_unlock(&sampler->standby.worker);
}

static bool is_in_scope(const struct sampler *sampler, pid_t pid)
{
	const struct sampler_bpf *bpf = sampler->bpf;
	uint8_t present;

	return !bpf_map__lookup_elem(
		bpf->rodata->settings.scope == SCOPE_TARGETS ? bpf->maps.targets : bpf->maps.seen,
		&pid, sizeof(pid), &present, sizeof(present), 0);
}

static uint64_t *dropped_in(const struct sampler *sampler, uint64_t window)
{
	return (uint64_t *)&sampler->bpf->bss->dropped_in[window % SCHEDULE_WINDOWS];
}

/* What ran when the kernel paused a CPU's clock is taken to have run until it went on. */
static void count_throttle(const struct perf_throttle *throttle, void *context)
{
	struct sampler *sampler = context;
	const struct sampler_schedule *schedule = &sampler->bpf->data->schedule;
	uint64_t before = sampler->throttled_time / sampler->period;

	if (throttle->start < schedule->start || throttle->start >= schedule->end ||
	    !sampler->bpf->bss->running || sampler->mode == SAMPLE_WAITING_THREADS ||
	    !is_in_scope(sampler, throttle->pid))
		return;
	sampler->throttled_time += throttle->span;
	__atomic_fetch_add(dropped_in(sampler, MAX(schedule_window(schedule, throttle->start),
						   sampler->window)),
			   sampler->throttled_time / sampler->period - before, __ATOMIC_RELAXED);
}

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	return level == LIBBPF_WARN ? vfprintf(stderr, format, args) : 0;
}

static bool set_cgroup(struct sampler *sampler, const char *path, struct error *error)
{
	AUTO_CLOSE int fd = cgroup_open(path, error);
	uint32_t index = 0;
	struct stat status;

	if (fd < 0)
		return false;
	if (fstat(fd, &status) || bpf_map__update_elem(sampler->bpf->maps.subtree, &index,
						       sizeof(index), &fd, sizeof(fd), BPF_ANY))
		return error_fail(error, "cannot filter by cgroup %s: %m; use -a or -p", path);
	sampler->cgroup = status.st_ino;
	return true;
}

static bool start_waits(struct sampler *sampler, struct error *error)
{
	const struct sampler_bpf *bpf = sampler->bpf;
	const struct wait_tick_options options = {
		.program = bpf_program__fd(bpf->progs.list_threads),
		.board = bpf_map__fd(bpf->maps.waiting_board),
		.targets = bpf->rodata->settings.scope == SCOPE_TARGETS
				   ? bpf_map__fd(bpf->maps.targets)
				   : -1,
		.target_changes = &bpf->bss->target_changes,
		.cgroup = sampler->cgroup,
		.settings = bpf->rodata->settings,
	};

	if (sampler->mode == SAMPLE_RUNNING_THREADS)
		return true;
	sampler->waits = wait_sampler_create(&options, sampler->period, error);
	return sampler->waits;
}

static bool start(struct sampler *sampler, const struct sampler_options *options,
		  struct error *error)
{
	int possible = libbpf_num_possible_cpus();
	struct cpu_counts cpus = { .possible = (unsigned)possible,
				   .online = (unsigned)sysconf(_SC_NPROCESSORS_ONLN) };

	if (possible <= 0)
		return error_fail(error, "cannot count the CPUs; mount /sys");
	if (!descriptors_require(DESCRIPTORS + cpus.online, error))
		return false;
	if (!sampler_load(&sampler->bpf, options, cpus, error))
		return false;
	kernel_names_init(&sampler->kernel_names, sampler->bpf, catch_up_with_kernel);
	direct_map_seek(bpf_program__fd(sampler->bpf->progs.seek_direct_map));
	sampler->ring =
		ring_buffer__new(bpf_map__fd(sampler->bpf->maps.samples), deliver, sampler, NULL);
	if (!sampler->ring)
		return error_fail(error, "cannot map the ring buffer: %m; lower -F or --max-stack");
	if (options->scope == SCOPE_CGROUP && !set_cgroup(sampler, options->cgroup, error))
		return false;

	const struct perf_options clock = {
		.cpus = cpus,
		.period = sampler->period,
		.is_prompt = options->scope == SCOPE_TARGETS,
		.program =
			bpf_program__fd(options->reads_vms ? sampler->bpf->progs.take_sample
							   : sampler->bpf->progs.take_plain_sample),
	};

	return perf_init(&sampler->perf, &clock, error) &&
	       standby_start(&sampler->standby, rescue, error) && start_waits(sampler, error);
}

struct sampler *sampler_create(const struct sampler_options *options, struct error *error)
{
	if (!require_privileges(error) || !require_btf(error) || !require_proc(error) ||
	    !require_frequency(options->frequency, error))
		return NULL;

	struct sampler *sampler = alloc_one(struct sampler);

	sampler->perf.epoll = -1;
	sampler->mode = options->mode;
	sampler->period = SECOND / options->frequency;
	libbpf_set_print(getenv("JITPROF_DEBUG") ? print_libbpf : NULL);
	if (start(sampler, options, error))
		return sampler;
	sampler_destroy(sampler);
	return NULL;
}

void sampler_destroy(struct sampler *sampler)
{
	if (!sampler)
		return;
	wait_sampler_destroy(sampler->waits);
	standby_stop(&sampler->standby);
	swap_in_deinit(&sampler->swap_in);
	perf_deinit(&sampler->perf);
	ring_buffer__free(sampler->ring);
	kernel_names_deinit(&sampler->kernel_names);
	sampler_bpf__destroy(sampler->bpf);
	free(sampler);
}

bool sampler_add_target(struct sampler *sampler, pid_t pid, struct error *error)
{
	uint8_t present = 1;

	if (bpf_map__update_elem(sampler->bpf->maps.targets, &pid, sizeof(pid), &present,
				 sizeof(present), BPF_ANY))
		return error_fail(error, "cannot sample process %d: %m; give fewer pids", pid);
	__atomic_add_fetch(&sampler->bpf->bss->target_changes, 1, __ATOMIC_RELEASE);
	return true;
}

bool sampler_has_target(const struct sampler *sampler, pid_t pid)
{
	return sampler->bpf->rodata->settings.scope == SCOPE_TARGETS && is_in_scope(sampler, pid);
}

bool sampler_set_capture(struct sampler *sampler, pid_t pid, const struct capture_settings *capture)
{
	return !bpf_map__update_elem(sampler->bpf->maps.processes, &pid, sizeof(pid), capture,
				     sizeof(*capture), BPF_ANY);
}

void sampler_clear_capture(struct sampler *sampler, pid_t pid)
{
	bpf_map__delete_elem(sampler->bpf->maps.processes, &pid, sizeof(pid), 0);
}

void sampler_set_program(struct sampler *sampler, uint64_t key,
			 const struct program_settings *program)
{
	bpf_map__update_elem(sampler->bpf->maps.programs, &key, sizeof(key), program,
			     sizeof(*program), BPF_ANY);
}

void sampler_set_schedule(struct sampler *sampler, const struct sampler_schedule *schedule)
{
	sampler->bpf->data->schedule = *schedule;
}

void sampler_start(struct sampler *sampler)
{
	const char *warning = tick_reads_warning(sampler->bpf->rodata->settings.tick_reads);

	sampler->bpf->bss->running = true;
	if (warning && sampler->mode != SAMPLE_WAITING_THREADS)
		log_line("%s", warning);
	if (sampler->waits)
		wait_sampler_start(sampler->waits, sampler->bpf->data->schedule.end);
}

void sampler_stop(struct sampler *sampler)
{
	sampler->bpf->bss->running = false;
	if (sampler->waits)
		wait_sampler_stop(sampler->waits);
}

bool sampler_wait(struct sampler *sampler, bool for_events, int fd, uint64_t span)
{
	struct timespec timeout = clock_to_timespec(span);
	struct pollfd fds[] = {
		{ .fd = for_events ? sampler->perf.epoll : -1, .events = POLLIN },
		{ .fd = ring_buffer__epoll_fd(sampler->ring), .events = POLLIN },
		{ .fd = sampler->waits ? wait_sampler_fd(sampler->waits) : -1, .events = POLLIN },
		{ .fd = fd, .events = POLLIN },
	};

	sampler->bpf->bss->next_look = clock_now(&sampler->kernel_names.clock) + span;
	/* What the thread has taken from the kernel can no longer wake us. */
	if (!standby_disarm(&sampler->standby))
		ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL);
	standby_arm(&sampler->standby);
	return fds[0].revents;
}

static bool read_running(struct sampler *sampler, size_t most, sample_handler *handler,
			 void *context)
{
	worker_lock(&sampler->standby.worker);
	standby_hand_over(&sampler->standby, handler, context);
	read_ring(sampler, most, handler, context);

	bool is_cut = !sampler->budget;

	worker_unlock(&sampler->standby.worker);
	return is_cut;
}

struct merge {
	struct wait_sampler *waits;
	sample_handler *handler;
	void *context;
};

static void deliver_in_order(const struct sample *running, void *context)
{
	const struct merge *merge = context;

	wait_sampler_hand_over(merge->waits, running->time, merge->handler, merge->context);
	merge->handler(running, merge->context);
}

bool sampler_read_samples(struct sampler *sampler, size_t most, sample_handler *handler,
			  void *context)
{
	if (!sampler->waits)
		return read_running(sampler, most, handler, context);

	uint64_t late = wait_sampler_collect(sampler->waits);

	sampler->late += late;
	__atomic_fetch_add(dropped_in(sampler, sampler->window), late, __ATOMIC_RELAXED);
	read_running(
		sampler, SIZE_MAX, deliver_in_order,
		&(struct merge){ .waits = sampler->waits, .handler = handler, .context = context });
	wait_sampler_hand_over(sampler->waits, UINT64_MAX, handler, context);
	return false;
}

void sampler_read_events(struct sampler *sampler, uint64_t until, event_handler *handler,
			 void *context)
{
	uint64_t cpu_changes = __atomic_load_n(&sampler->bpf->bss->cpu_changes, __ATOMIC_ACQUIRE);
	struct perf_batch batch;

	worker_lock(&sampler->standby.worker);
	perf_follow_cpus(&sampler->perf, cpu_changes != sampler->cpu_changes, until);
	sampler->cpu_changes = cpu_changes;
	perf_take_batch(&sampler->perf, until, &batch);
	worker_unlock(&sampler->standby.worker);

	kernel_names_take_changes(&sampler->kernel_names, &batch);
	/* The handler opens files, which is just when the thread may be needed. */
	for (EACH(throttle, &batch.throttles))
		count_throttle(throttle, sampler);
	for (EACH(event, &batch.events))
		handler(event, context);
	perf_batch_deinit(&batch);
}

struct kernel_name sampler_kernel_name(struct sampler *sampler, uint64_t address, uint64_t time)
{
	return kernel_names_find(&sampler->kernel_names, address, time);
}

struct sampler_losses sampler_losses(const struct sampler *sampler)
{
	uint64_t throttled = sampler->throttled_time / sampler->period;

	return (struct sampler_losses){
		.dropped = sampler->bpf->bss->dropped + throttled + sampler->late,
		.throttled = throttled,
		.late = sampler->late,
		.unfollowed = sampler->bpf->bss->unfollowed,
	};
}

uint64_t sampler_take_dropped(struct sampler *sampler)
{
	return __atomic_exchange_n(dropped_in(sampler, sampler->window++), 0, __ATOMIC_RELAXED);
}
