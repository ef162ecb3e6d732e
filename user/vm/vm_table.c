#include "vm/vm_table.h"

#include <errno.h>

#include "arch/frame.h"
#include "base/log.h"

/*
 * A sample waits for company for one part in so many of its process's age, at most. What is new in
 * it is lost if the process exits meanwhile, and a young process is the likeliest to.
 */
#define AGE_SHARE 50
#define LEAST_PATIENCE (2 * MILLISECOND)
#define MOST_PATIENCE (128 * MILLISECOND)
#define MOST_DYNAMIC_ENTRIES 128

static struct capture_settings settings_of(const struct process *process)
{
	struct capture_settings settings = { .go_slot = process->go_slot,
					     .version = process->capture_version,
					     .patience = process->patience };

	for (size_t i = 0; i < CAPTURE_LOCKS; i++)
		settings.has_locks |= settings.locks[i] = process->locks[i];
	for (const struct vm *vm = process->vms; vm; vm = vm->next) {
		settings.urgency |= vm->urgency;
		settings.has_deep_stacks |= vm->reader->has_deep_stacks;
		if (vm->capture.tag && settings.vm_count < CAPTURE_VMS)
			settings.vms[settings.vm_count++] = vm->capture;
	}
	return settings;
}

static uint32_t hash_captures(const struct process *process)
{
	uint64_t hash = 0;

	for (const struct vm *vm = process->vms; vm; vm = vm->next)
		hash = intern_mix(hash, intern_hash(&vm->capture, sizeof(vm->capture)));
	return (uint32_t)hash;
}

static bool update_capture(struct vm_table *table, struct process *process)
{
	uint32_t captures = hash_captures(process);

	process->capture_version += captures != process->captures;
	process->captures = captures;

	struct capture_settings settings = settings_of(process);

	/* A process rebuilt from old events may have passed its pid on. */
	if (process->ended != PROCESS_RUNNING)
		return true;
	if (!sampler_set_capture(table->sampler, process->proc.pid, &settings)) {
		log_once(&table->warned_full,
			 "too many processes have a virtual machine to read them all; the "
			 "functions of process %d and later ones may be unnamed",
			 process->proc.pid);
		return false;
	}
	idmap_set(&table->captured, (uint64_t)process->proc.pid, process);
	return true;
}

/* control/runtime_enabler.h has the cure, unless the VM is inside a program that we do not know. */
static void report_unreadable(const struct process *process, const struct runtime *runtime,
			      const struct error *error)
{
	log_line("cannot read names from the memory of process %d: %s%s", process->proc.pid,
		 error->message,
		 process->runtimes & runtime_as_set(runtime)
			 ? ""
			 : "; its functions will be unnamed unless it writes a jitdump or a perf "
			   "map");
}

static struct vm_build *examine(struct vm_table *table, const struct process *process,
				struct module *module)
{
	enum vm_presence presence = VM_ABSENT;
	struct error error;

	for (const struct runtime *const *runtime = table->runtimes;
	     !module->is_examined && *runtime && presence == VM_ABSENT; runtime++) {
		if ((*runtime)->reader)
			presence = vm_build_create(*runtime, module, &table->context, &error);
		if (presence == VM_UNREADABLE)
			report_unreadable(process, *runtime, &error);
	}
	module->is_examined = true;
	return module->note ? CONTAINER_OF(module->note, struct vm_build, note) : NULL;
}

static bool may_read(struct vm_table *table, struct process *process)
{
	char byte;

	if (proc_read_memory(&process->proc, process->proc.stack_start, &byte, 1) ||
	    (errno != EACCES && errno != EPERM))
		return true;
	log_once(&table->warned_forbidden,
		 "cannot read names from the memory of process %d: %m; give jitprof "
		 "CAP_SYS_PTRACE",
		 process->proc.pid);
	return false;
}

/* Go's variable is the first that starts as zero, since its object is the first to be linked. */
static void capture_goroutines(struct vm_table *table, struct process *process,
			       const struct elf_file *file)
{
	const GElf_Phdr *locals = &file->thread_locals;

	process->go_slot = arch_thread_locals_offset(MAX((uint32_t)locals->p_memsz, WORD_SIZE),
						     MAX((uint32_t)locals->p_align, 1)) +
			   (uint32_t)(file->zeroed_thread_locals - locals->p_vaddr);
	update_capture(table, process);
}

/* A file's code may be mapped twice. Only a second file of one runtime is a VM that is left out. */
static bool is_attached(const struct process *process, const struct vm_build *build,
			const struct module *module)
{
	const struct vm *vm = process->vms;

	while (vm && vm->build->runtime != build->runtime)
		vm = vm->next;
	if (vm && vm->module != module && !process->family.parent)
		log_line("process %d has a second %s, in %s, whose functions are not read",
			 process->proc.pid, build->runtime->name, module->path);
	return vm;
}

static void detach(struct vm *vm)
{
	struct module *module = vm->module;

	vm_destroy(vm);
	module_release(module);
}

static void on_module(struct tracker_observer *observer, struct process *process,
		      struct module *module, uint64_t bias)
{
	struct vm_table *table = CONTAINER_OF(observer, struct vm_table, observer);

	if (!table->runtimes)
		return;
	if (module->file->go_data.size && !process->go_slot)
		capture_goroutines(table, process, module->file);

	struct vm_build *build = examine(table, process, module);

	if (!build || is_attached(process, build, module) || !may_read(table, process))
		return;

	struct vm *vm = vm_create(build, process), **link = &process->vms;
	const struct rule_source *rules = process->rule_source;

	vm->module = module_acquire(module);
	vm->bias = vm->capture.bias = bias;
	vm->capture.dynamic = (uint32_t)module->file->dynamic.address;
	vm->memory = vm_memory_of_process(&process->proc);
	if (!vm->reader->attach(vm)) {
		detach(vm);
		return;
	}
	/* One that knows its code by the address is asked first. */
	while (*link && process->rule_source == rules)
		link = &(*link)->next;
	vm->next = *link;
	*link = vm;
	if (!update_capture(table, process)) {
		*link = vm->next;
		detach(vm);
		return;
	}
	process->runtimes |= runtime_as_set(build->runtime);
	process->read_runtimes |= runtime_as_set(build->runtime);
	process->has_taught_program = false;
	table->has_read = true;
}

/* A fork gets its parent's mappings and runtimes without mapping anything. */
static void on_runtime(struct tracker_observer *observer, struct process *process,
		       const struct runtime *runtime)
{
	const struct process *parent = process->family.parent;

	for (const struct vm *vm = parent ? parent->vms : NULL; vm; vm = vm->next)
		if (vm->build->runtime == runtime)
			on_module(observer, process, vm->module, vm->bias);
}

static void on_release(struct tracker_observer *observer, struct process *process)
{
	struct vm_table *table = CONTAINER_OF(observer, struct vm_table, observer);
	pid_t pid = process->proc.pid;

	if (idmap_get(&table->captured, (uint64_t)pid) == process) {
		sampler_clear_capture(table->sampler, pid);
		idmap_remove(&table->captured, (uint64_t)pid);
	}
	for (struct vm *vm; (vm = process->vms); detach(vm))
		process->vms = vm->next;
}

/* So that BPF can capture in the program's next process before we have heard of it. */
static void teach_program(struct vm_table *table, struct process *process,
			  const struct sample *sample)
{
	struct code_location start =
		code_location_find(process, sample->program_start, sample->time);
	struct program_settings program = { .capture = settings_of(process) };
	Elf64_Dyn entries[MOST_DYNAMIC_ENTRIES];

	process->has_taught_program = start.module;
	if (!start.module || !program.capture.vm_count)
		return;

	struct elf_extent dynamic = start.module->file->dynamic;
	size_t size = module_read(start.module, dynamic.address, entries,
				  MIN(dynamic.size, sizeof(entries)));

	program.capture.go_slot = program.capture.patience = 0;
	program.capture.has_locks = false;
	for (size_t i = 0; i < size / sizeof(*entries) && !program.debug_slot; i++)
		if (entries[i].d_tag == DT_DEBUG)
			program.debug_slot = dynamic.address + i * sizeof(*entries) +
					     offsetof(Elf64_Dyn, d_un) - start.module_address;
	if (program.debug_slot)
		sampler_set_program(table->sampler, sample->program, &program);
}

static uint32_t choose_patience(const struct process *process, uint64_t time)
{
	uint64_t share =
		clock_before(time, MAX(process->born, process->jit.writer.started)) / AGE_SHARE;
	uint64_t patience = MOST_PATIENCE;

	for (const struct vm *vm = process->vms; vm; vm = vm->next)
		share = time < vm->restless_until ? 0 : MIN(share, vm->reader->patience ?: share);
	/* Each change is a system call, so there are few steps. */
	while (patience > share)
		patience /= 2;
	return patience < LEAST_PATIENCE ? 0 : (uint32_t)patience;
}

void vm_table_refresh(struct vm_table *table, struct process *process)
{
	if (hash_captures(process) != process->captures)
		process->has_taught_program &= !update_capture(table, process);
}

void vm_table_watch_lock(struct vm_table *table, struct process *process, size_t slot,
			 uint64_t owner)
{
	process->locks[slot] = owner;
	/* Its holder may be asleep, in a sample that has been sent already. */
	process->capture_version += owner != 0;
	update_capture(table, process);
}

uint64_t vm_table_observe(struct vm_table *table, struct process *process,
			  const struct sample *sample, bool will_wait)
{
	if (!process->vms)
		return UINT64_MAX;
	for (struct vm *vm = process->vms; vm; vm = vm->next)
		vm_observe(vm, sample, will_wait);
	if (!(sample->flags & SAMPLE_IS_EXITING))
		vm_table_refresh(table, process);
	if (!process->has_taught_program && sample->flags & SAMPLE_HAS_USER)
		teach_program(table, process, sample);

	uint32_t before = process->patience;

	process->patience = choose_patience(process, sample->time);
	if (process->patience != before && !(sample->flags & SAMPLE_IS_EXITING) &&
	    idmap_get(&table->captured, (uint64_t)process->proc.pid) == process)
		update_capture(table, process);
	return process->patience && sample->flags & SAMPLE_IS_PRESSING ? process->patience
								       : UINT64_MAX;
}

void vm_table_init(struct vm_table *table, const struct runtime *const *readable,
		   const struct vm_options *options, struct sampler *sampler,
		   const struct clock *clock)
{
	*table = (struct vm_table){
		.observer = { .on_runtime = on_runtime,
			      .on_module = on_module,
			      .on_release = on_release },
		.context = { .options = *options, .clock = clock },
		.runtimes = readable,
		.sampler = sampler,
	};
}

void vm_table_deinit(struct vm_table *table)
{
	idmap_deinit(&table->captured);
}
