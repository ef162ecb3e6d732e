#include "sampler/load.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/macros.h"
#include "sampler.skel.h"
#include "sampler/kernel_types.h"
#include "sampler/requirements.h"
#include "sampler/tick_reads.h"

#define INITIAL_PID_NAMESPACE 0xeffffffc
/* The ring holds a tenth of a second of samples of this size from every CPU. */
#define USUAL_SAMPLE (32 * KIB)
#define RING_MIN (4 * MIB)
#define RING_MAX (64 * MIB)
/* The fewest scratch buffers, which are enough for many more CPUs, and the most room for them. */
#define SCRATCH_MIN 8
#define SCRATCH_BYTES (32 * MIB)

static uint32_t own_pid_namespace(void)
{
	struct stat status;

	if (stat("/proc/self/ns/pid", &status) || status.st_ino == INITIAL_PID_NAMESPACE)
		return 0;
	return (uint32_t)status.st_ino;
}

static uint32_t choose_ring_size(const struct sampler_options *options, unsigned cpus)
{
	size_t wanted = MAX((size_t)options->frequency * cpus * USUAL_SAMPLE / 10,
			    (size_t)options->stack_bytes * 16);
	uint32_t size = RING_MIN;

	while (size < wanted && size < RING_MAX)
		size *= 2;
	return size;
}

/* Returns how many buffers the CPUs share, or 0 if each that can ever be online has its own. */
static unsigned size_scratch(struct sampler_bpf *bpf, unsigned size, struct cpu_counts cpus)
{
	unsigned count = MIN(MAX(cpus.online, SCRATCH_MIN), cpus.possible);

	count = MIN(count, (unsigned)(SCRATCH_BYTES / size));
	bpf_map__set_value_size(bpf->maps.scratch, size);
	bpf_map__set_max_entries(bpf->maps.scratch, count);
	bpf_map__set_max_entries(bpf->maps.scratch_free, count);
	return count < cpus.possible ? count : 0;
}

static void configure(struct sampler_bpf *bpf, const struct sampler_options *options,
		      struct cpu_counts cpus)
{
	uint32_t ring_size = choose_ring_size(options, cpus.online);
	struct sampler_settings settings = {
		.scope = options->scope,
		.pid_namespace = own_pid_namespace(),
		.stack_bytes = options->stack_bytes,
		.max_links = options->max_depth,
		.only_for_locks = options->mode == SAMPLE_WAITING_THREADS,
		.with_tasks = options->with_tasks,
		.tick_reads = tick_reads_here(),
	};

	/* The last page covers red zones, alignment and the headers of sections. */
	settings.data_capacity = SAMPLE_KERNEL_FRAMES * sizeof(uint64_t) + SAMPLE_BLIND_BYTES +
				 MAX(options->stack_bytes + SAMPLE_BASE_BYTES, SAMPLE_BLIND_BYTES) +
				 options->max_depth * sizeof(struct sample_link) + SAMPLE_PAGE;
	if (options->reads_vms)
		settings.data_capacity +=
			(options->max_depth + SAMPLE_VM_SPARE_FRAMES) * SAMPLE_VM_FRAME_BYTES;
	settings.shared_buffers = size_scratch(
		bpf, sizeof(struct sample) + settings.data_capacity + SAMPLE_PAGE, cpus);
	settings.wake_bytes = ring_size / 4;
	bpf->rodata->settings = settings;

	bpf_map__set_max_entries(bpf->maps.samples, ring_size);
	bpf_map__set_max_entries(
		options->scope == SCOPE_TARGETS ? bpf->maps.seen : bpf->maps.targets, 1);
	if (options->scope != SCOPE_TARGETS) {
		bpf_map__set_max_entries(bpf->maps.exiting, 1);
		bpf_map__set_max_entries(bpf->maps.exiting_captures, 1);
	}
	bpf_program__set_autoload(bpf->progs.take_sample, options->reads_vms);
	bpf_program__set_autoload(bpf->progs.take_plain_sample, !options->reads_vms);
	bpf_program__set_autoload(bpf->progs.follow_fork, options->scope == SCOPE_TARGETS);
	bpf_program__set_autoload(bpf->progs.follow_exit, options->scope == SCOPE_TARGETS);
	bpf_program__set_autoload(bpf->progs.list_threads, options->mode != SAMPLE_RUNNING_THREADS);
	bpf_program__set_autoattach(bpf->progs.list_threads, false);
	bpf_map__set_autocreate(bpf->maps.waiting_board, options->mode != SAMPLE_RUNNING_THREADS);
}

static bool explain_refusal(enum sampler_mode mode, struct error *error)
{
	int refusal = errno;
	const char *cure =
		mode == SAMPLE_RUNNING_THREADS
			? "set JITPROF_DEBUG=1 to see why"
			: "it may be unable to list waiting threads, so leave out --wall, "
			  "--off-cpu and --async, or set JITPROF_DEBUG=1 to see why";

	if (!require_kernel(error))
		return false;
	if (refusal == EPERM)
		cure = "run as root on the host, or allow bpf() in this container";
	errno = refusal;
	return error_fail(error, "the kernel refused the BPF program: %m; %s", cure);
}

bool sampler_load(struct sampler_bpf **opened, const struct sampler_options *options,
		  struct cpu_counts cpus, struct error *error)
{
	/* libbpf will read the kernel's types from this file as it loads the program. */
	AUTO_CLOSE int types = memfd_create("kernel types", MFD_CLOEXEC);
	const char *path = FD_PATH(types);
	LIBBPF_OPTS(bpf_object_open_opts, opening, .btf_custom_path = path);
	struct sampler_bpf *bpf = *opened = sampler_bpf__open_opts(&opening);

	if (!bpf)
		return error_fail(
			error, "cannot open the BPF program: %m; set JITPROF_DEBUG=1 to see why");
	configure(bpf, options, cpus);
	if (!kernel_types_write(bpf_object__btf(bpf->obj), types, error))
		return false;
	if (sampler_bpf__load(bpf) || sampler_bpf__attach(bpf))
		return explain_refusal(options->mode, error);
	for (uint32_t i = 0; i < bpf->rodata->settings.shared_buffers; i++)
		bpf_map_update_elem(bpf_map__fd(bpf->maps.scratch_free), NULL, &i, BPF_ANY);
	return true;
}
