/* The reader of HotSpot, the JVM of OpenJDK. docs/internals/hotspot.md explains it. */
#include "base/log.h"
#include "runtimes/hotspot/continuations.h"

#define RENEWAL_PERIOD (10 * MILLISECOND)
#define LONGEST_PAID_PAUSE (250 * MILLISECOND)

static enum vm_presence examine(const struct elf_file *file, struct vm_build *build,
				struct error *error)
{
	return hotspot_build_load(CONTAINER_OF(build, struct hotspot_build, shared), file, error);
}

static void give_up(struct hotspot_process *hotspot, const struct error *error)
{
	hotspot->state = LAYOUT_UNKNOWN;
	hotspot->code.heap_count = 0;
	log_line("cannot read names from the memory of process %d: %s; use --only-dumps",
		 hotspot->vm.process->proc.pid, error->message);
}

static void load_layout(struct hotspot_process *hotspot)
{
	struct hotspot_jvm *jvm = &hotspot->jvm;
	struct error error;

	hotspot->state = hotspot_layout_load(&jvm->layout, jvm->memory, hotspot->build,
					     hotspot->vm.bias, &error);
	if (hotspot->state == LAYOUT_UNKNOWN)
		give_up(hotspot, &error);
	if (hotspot->state != LAYOUT_KNOWN)
		return;
	hotspot->call_stub_return = vm_read_word(jvm->memory, jvm->layout.call_stub_return);
	hotspot_code_cache_open(&hotspot->code);
	hotspot_read_counters(&hotspot->lifetimes);
}

static bool attach(struct vm *vm)
{
	struct hotspot_process *hotspot = hotspot_process_of(vm);

	hotspot->rules = hotspot_rule_source;
	hotspot->build = CONTAINER_OF(vm->build, struct hotspot_build, shared);
	hotspot->jvm.vm = vm;
	hotspot->jvm.memory = &vm->memory;
	hotspot->lifetimes.jvm = hotspot->heap.jvm = &hotspot->jvm;
	hotspot->code.lifetimes = hotspot->audit.lifetimes = &hotspot->lifetimes;
	/* A JVM forks only to run some other program. */
	if (!vm->process->family.parent)
		load_layout(hotspot);
	vm->process->rule_source = &hotspot->rules;
	/* BPF cannot walk these stacks to tell what is new. */
	vm->urgency = READ_SOON;
	return hotspot->state != LAYOUT_UNKNOWN;
}

static void clear(struct vm *vm, bool is_ending)
{
	if (!is_ending)
		return;
	vm->process->rule_source = NULL;
	array_free(&hotspot_process_of(vm)->entries.all);
	array_free(&hotspot_process_of(vm)->stubs.all);
}

/* After a pause, each frame of a deep stack must be checked again. */
static void renew_allowance(struct hotspot_process *hotspot, uint64_t time)
{
	uint64_t pause = clock_before(time, hotspot->observed);

	for (uint64_t i = 0; i < MIN(pause, LONGEST_PAID_PAUSE) / RENEWAL_PERIOD; i++)
		vm_memory_renew(hotspot->jvm.memory);
	hotspot->observed = MAX(hotspot->observed, time);
}

static void read_code(struct vm *vm, uint64_t address)
{
	hotspot_blob_find(&hotspot_process_of(vm)->code, address);
}

static void observe(struct vm *vm, const struct sample *sample, bool will_wait)
{
	struct hotspot_process *hotspot = hotspot_process_of(vm);

	renew_allowance(hotspot, sample->time);
	if (hotspot->state == LAYOUT_AWAITED)
		load_layout(hotspot);
	else if (hotspot->state == LAYOUT_KNOWN && hotspot->lifetimes.counted < sample->time)
		hotspot_read_counters(&hotspot->lifetimes);
	/* Afterwards it will be too late to confirm code that is new. */
	if (will_wait) {
		hotspot->lifetimes.sampled = sample->time;
		vm_visit_possible_pcs(vm, sample, read_code);
	}
}

static void begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack)
{
	struct hotspot_process *hotspot = hotspot_process_of(vm);
	struct error error;

	(void)stack;
	if (hotspot->state == LAYOUT_KNOWN && !hotspot_audit_holds(&hotspot->audit, &error))
		give_up(hotspot, &error);
	hotspot->sample = sample;
	hotspot->lifetimes.sampled = sample->time;
	stack_copy_init(&hotspot->stack, sample);
	if (vm->context->options.with_tasks)
		hotspot_end_at_task(hotspot);
}

static char *logged_name(const struct vm_function *function, const char *tier)
{
	(void)tier;
	if (function->role == ROLE_RUNTIME)
		return NULL;
	return alloc_string(CONTAINER_OF(function, struct hotspot_method, function)->full_name);
}

const struct vm_reader hotspot_reader = {
	.build_size = sizeof(struct hotspot_build),
	.size = sizeof(struct hotspot_process),
	.patience = 32 * MILLISECOND,
	.examine = examine,
	.attach = attach,
	.clear = clear,
	.observe = observe,
	.begin = begin,
	.expand = hotspot_expand,
	.find_lock = hotspot_find_lock,
	.holds_lock = hotspot_holds_lock,
	.follow_lock = hotspot_follow_lock,
	.list_lines = hotspot_list_lines,
	.logged_name = logged_name,
};
