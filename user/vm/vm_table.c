#include "vm/vm_table.h"

#include <errno.h>

#include "arch/frame.h"
#include "base/log.h"

static bool start_capture(struct vm_table *table, struct process *process,
			  const struct capture_settings *capture)
{
	/* A process rebuilt from old events may have passed its pid on. */
	if (process->ended != PROCESS_RUNNING)
		return true;
	if (!sampler_set_capture(table->sampler, process->proc.pid, capture)) {
		log_once(&table->warned_full,
			 "too many processes have a virtual machine to read them all; the "
			 "functions of process %d and later ones may be unnamed",
			 process->proc.pid);
		return false;
	}
	idmap_set(&table->captured, (uint64_t)process->proc.pid, process);
	return true;
}

/* What is in one file. It lives as long as the module. */
struct examined_module {
	struct module_note note;
	const struct vm_reader *reader; /* NULL unless a VM is in it and can be read */
	void *build;
};

static void forget_module(struct module_note *note)
{
	struct examined_module *examined = CONTAINER_OF(note, struct examined_module, note);

	if (examined->reader)
		examined->reader->forget_build(examined->build);
	free(examined);
}

static const struct examined_module *examine(const struct vm_table *table,
					     const struct process *process, struct module *module)
{
	if (module->note)
		return CONTAINER_OF(module->note, struct examined_module, note);

	struct examined_module *examined = alloc_one(struct examined_module);
	enum vm_presence presence = VM_ABSENT;
	struct error error;

	examined->note.destroy = forget_module;
	module->note = &examined->note;
	for (const struct vm_reader *const *reader = table->readers;
	     *reader && presence == VM_ABSENT; reader++) {
		presence = (*reader)->examine(module->file, &examined->build, &error);
		if (presence == VM_READABLE)
			examined->reader = *reader;
		/* The cure, if it writes no log either, comes from control/runtime_enabler.h. */
		if (presence == VM_UNREADABLE)
			log_line("cannot read names from the memory of process %d: %s",
				 process->proc.pid, error.message);
	}
	return examined;
}

static bool may_read(struct vm_table *table, struct process *process)
{
	char byte;

	if (proc_read_memory(&process->proc, process->proc.stack_start, &byte, 1) ||
	    (errno != EACCES && errno != EPERM))
		return true;
	log_once(&table->warned_forbidden,
		 "cannot read names from the memory of process %d: %m; give jitprof "
		 "CAP_SYS_PTRACE, or use --only-dumps",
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
	start_capture(table, process, &(struct capture_settings){ .go_slot = process->go_slot });
}

static void on_module(struct tracker_observer *observer, struct process *process,
		      struct module *module, uint64_t bias)
{
	struct vm_table *table = CONTAINER_OF(observer, struct vm_table, observer);

	if (!*table->readers || vm_table_find(table, process))
		return;
	if (module->file->go_data.size && !process->go_slot)
		capture_goroutines(table, process, module->file);

	const struct examined_module *examined = examine(table, process, module);
	struct capture_settings capture = { .go_slot = process->go_slot };

	if (!examined->reader || !may_read(table, process))
		return;

	struct vm_target target = { .process = process,
				    .build = examined->build,
				    .bias = bias,
				    .context = &table->context };
	struct vm *vm = examined->reader->attach(&target, &capture);

	if (!vm)
		return;
	capture.vm_count = capture.vms[0].tag != 0;
	capture.vms[0].bias = bias;
	if (!start_capture(table, process, &capture)) {
		examined->reader->detach(vm);
		return;
	}
	*vm = (struct vm){ .reader = examined->reader,
			   .module = module_acquire(module),
			   .bias = bias };
	idmap_set(&table->by_serial, process->serial, vm);
	process->runtimes |= runtime_as_set(vm->reader->runtime);
	process->read_runtime = vm->reader->runtime;
	table->has_read = true;
	table->context.attached++;
}

/* A fork gets its parent's mappings and runtimes without mapping anything. */
static void on_runtime(struct tracker_observer *observer, struct process *process,
		       const struct runtime *runtime)
{
	struct vm_table *table = CONTAINER_OF(observer, struct vm_table, observer);
	const struct process *parent = process->family.parent;
	const struct vm *inherited = parent ? vm_table_find(table, parent) : NULL;

	if (inherited && inherited->reader->runtime == runtime)
		on_module(observer, process, inherited->module, inherited->bias);
}

static void on_release(struct tracker_observer *observer, struct process *process, bool is_pid_free)
{
	struct vm_table *table = CONTAINER_OF(observer, struct vm_table, observer);
	struct vm *vm = vm_table_find(table, process);
	pid_t pid = process->proc.pid;

	(void)is_pid_free;
	if (idmap_get(&table->captured, (uint64_t)pid) == process) {
		sampler_clear_capture(table->sampler, pid);
		idmap_remove(&table->captured, (uint64_t)pid);
	}
	if (!vm)
		return;
	idmap_remove(&table->by_serial, process->serial);
	table->context.attached--;

	struct module *module = vm->module;

	vm->reader->detach(vm);
	module_release(module);
}

void vm_table_init(struct vm_table *table, const struct vm_reader *const *readers,
		   const struct vm_options *options, struct sampler *sampler)
{
	*table = (struct vm_table){
		.observer = { .on_runtime = on_runtime,
			      .on_module = on_module,
			      .on_release = on_release },
		.context.options = *options,
		.readers = readers,
		.sampler = sampler,
	};
}

void vm_table_deinit(struct vm_table *table)
{
	idmap_deinit(&table->by_serial);
	idmap_deinit(&table->captured);
}
