#include "sampler/sampler.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "base/text.h"
#include "proc/cgroup.h"
#include "sampler/perf.h"
#include "sampler/requirements.h"

#include "sampler.skel.h"

#define INITIAL_PID_NAMESPACE 0xeffffffc
/* The ring holds a tenth of a second of samples of this size from every CPU. */
#define USUAL_SAMPLE (32 * KIB)
#define RING_MIN (4 * MIB)
#define RING_MAX (128 * MIB)

struct sampler {
	struct sampler_bpf *bpf;
	struct ring_buffer *ring;
	struct perf perf;
	sample_handler *handler;
	void *context;
	size_t ring_size;
	size_t budget; /* bytes left to read in this batch */
};

static uint32_t own_pid_namespace(void)
{
	struct stat status;

	if (stat("/proc/self/ns/pid", &status) || status.st_ino == INITIAL_PID_NAMESPACE)
		return 0;
	return (uint32_t)status.st_ino;
}

static size_t choose_ring_size(const struct sampler_options *options, unsigned cpus)
{
	size_t wanted = MAX((size_t)options->frequency * cpus * USUAL_SAMPLE / 10,
			    (size_t)options->stack_bytes * 16);
	size_t size = RING_MIN;

	while (size < wanted && size < RING_MAX)
		size *= 2;
	return size;
}

static void configure(struct sampler *sampler, const struct sampler_options *options, unsigned cpus)
{
	struct sampler_bpf *bpf = sampler->bpf;
	struct sampler_settings settings = {
		.scope = options->scope,
		.pid_namespace = own_pid_namespace(),
		.stack_bytes = options->stack_bytes,
		.max_links = options->max_depth,
	};

	/* The last page covers red zones and alignment. */
	settings.data_capacity = SAMPLE_KERNEL_FRAMES * sizeof(uint64_t) + SAMPLE_BLIND_BYTES +
				 MAX(options->stack_bytes + SAMPLE_BASE_BYTES, SAMPLE_BLIND_BYTES) +
				 options->max_depth * sizeof(struct sample_link) + SAMPLE_PAGE;
	sampler->ring_size = choose_ring_size(options, cpus);
	settings.wake_bytes = (uint32_t)(sampler->ring_size / 4);
	bpf->rodata->settings = settings;

	bpf_map__set_max_entries(bpf->maps.samples, (uint32_t)sampler->ring_size);
	bpf_map__set_max_entries(
		options->scope == SCOPE_TARGETS ? bpf->maps.seen : bpf->maps.targets, 1);
	bpf_program__set_autoload(bpf->progs.follow_fork, options->scope == SCOPE_TARGETS);
	bpf_program__set_autoload(bpf->progs.forget_exited, options->scope == SCOPE_TARGETS);
	bpf_map__set_max_entries(bpf->maps.scratch, cpus);
	bpf_map__set_value_size(bpf->maps.scratch,
				sizeof(struct sample) + settings.data_capacity + SAMPLE_PAGE);
}

static int deliver(void *context, void *data, size_t size)
{
	struct sampler *sampler = context;

	sampler->handler(data, sampler->context);
	sampler->budget -= MIN(size, sampler->budget);
	/* libbpf would go on for as long as samples keep coming. */
	return sampler->budget ? 0 : -EAGAIN;
}

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	return level == LIBBPF_WARN ? vfprintf(stderr, format, args) : 0;
}

static bool set_cgroup(struct sampler *sampler, const char *path, struct error *error)
{
	AUTO_CLOSE int fd = cgroup_open(path, error);
	uint32_t index = 0;

	if (fd < 0)
		return false;
	if (bpf_map__update_elem(sampler->bpf->maps.subtree, &index, sizeof(index), &fd, sizeof(fd),
				 BPF_ANY))
		return error_fail(error, "cannot filter by cgroup %s: %m; use -a or -p", path);
	return true;
}

static bool start(struct sampler *sampler, const struct sampler_options *options,
		  struct error *error)
{
	int cpus = libbpf_num_possible_cpus();

	if (cpus <= 0)
		return error_fail(error, "cannot count the CPUs; mount /sys");
	sampler->bpf = sampler_bpf__open();
	if (sampler->bpf)
		configure(sampler, options, (unsigned)cpus);
	if (!sampler->bpf || sampler_bpf__load(sampler->bpf) || sampler_bpf__attach(sampler->bpf))
		return error_fail(error, "the kernel refused the BPF program: %m; %s",
				  errno == EPERM
					  ? "run as root on the host, or allow bpf() in this "
					    "container, with kernel lockdown off"
					  : "set JITPROF_DEBUG=1 to see why");
	sampler->ring =
		ring_buffer__new(bpf_map__fd(sampler->bpf->maps.samples), deliver, sampler, NULL);
	if (!sampler->ring)
		return error_fail(error, "cannot map the ring buffer: %m; lower -F or --max-stack");
	if (options->scope == SCOPE_CGROUP && !set_cgroup(sampler, options->cgroup, error))
		return false;
	return perf_init(&sampler->perf, (unsigned)cpus, options->frequency,
			 options->scope == SCOPE_TARGETS,
			 bpf_program__fd(sampler->bpf->progs.take_sample), error);
}

struct sampler *sampler_create(const struct sampler_options *options, struct error *error)
{
	if (!require_privileges(error) || !require_kernel(error) || !require_btf(error) ||
	    !require_proc(error) || !require_frequency(options->frequency, error))
		return NULL;

	struct sampler *sampler = alloc_one(struct sampler);

	sampler->perf.epoll = -1;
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
	perf_deinit(&sampler->perf);
	ring_buffer__free(sampler->ring);
	sampler_bpf__destroy(sampler->bpf);
	free(sampler);
}

bool sampler_add_target(struct sampler *sampler, pid_t pid, struct error *error)
{
	uint8_t present = 1;

	if (bpf_map__update_elem(sampler->bpf->maps.targets, &pid, sizeof(pid), &present,
				 sizeof(present), BPF_ANY))
		return error_fail(error, "cannot sample process %d: %m; give fewer pids", pid);
	return true;
}

void sampler_start(struct sampler *sampler)
{
	sampler->bpf->bss->running = true;
}

void sampler_stop(struct sampler *sampler)
{
	sampler->bpf->bss->running = false;
}

int sampler_samples_fd(const struct sampler *sampler)
{
	return ring_buffer__epoll_fd(sampler->ring);
}

int sampler_events_fd(const struct sampler *sampler)
{
	return sampler->perf.epoll;
}

void sampler_read_samples(struct sampler *sampler, sample_handler *handler, void *context)
{
	sampler->handler = handler;
	sampler->context = context;
	sampler->budget = sampler->ring_size;
	ring_buffer__consume(sampler->ring);
}

void sampler_read_events(struct sampler *sampler, uint64_t until, event_handler *handler,
			 void *context)
{
	perf_read_events(&sampler->perf, until, handler, context);
}

const char *sampler_kernel_name(struct sampler *sampler, uint64_t address)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof(address));
	char *name = sampler->bpf->bss->kernel_name;

	if (bpf_prog_test_run_opts(bpf_program__fd(sampler->bpf->progs.name_kernel_address),
				   &run) ||
	    run.retval || text_after(name, "0x"))
		return NULL;
	/* Its module follows. */
	name[strcspn(name, " ")] = '\0';
	return name;
}

struct sampler_losses sampler_losses(const struct sampler *sampler)
{
	return (struct sampler_losses){ sampler->bpf->bss->dropped, sampler->bpf->bss->unfollowed,
					sampler->perf.throttles };
}
