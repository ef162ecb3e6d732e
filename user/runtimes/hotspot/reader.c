#include "runtimes/hotspot/reader.h"

#include "base/log.h"
#include "runtimes/hotspot/process.h"

#define PROCESS_BYTES (64 * MIB)
#define RENEWAL_PERIOD (10 * MILLISECOND)
#define LONGEST_PAID_PAUSE (250 * MILLISECOND)

static struct hotspot_process *process_of(struct vm *vm)
{
	return CONTAINER_OF(vm, struct hotspot_process, vm);
}

static enum vm_presence examine(const struct elf_file *file, void **build, struct error *error)
{
	struct hotspot_build found = { 0 };
	enum vm_presence presence = hotspot_build_load(&found, file, error);

	if (presence == VM_READABLE)
		*build = alloc_copy(&found, sizeof(found));
	return presence;
}

static void forget_build(void *build)
{
	free(build);
}

static void load_layout(struct hotspot_process *hotspot)
{
	struct hotspot_jvm *jvm = &hotspot->jvm;
	struct error error;

	hotspot->state = hotspot_layout_load(&jvm->layout, &jvm->memory, hotspot->build,
					     hotspot->bias, &error);
	if (hotspot->state == LAYOUT_UNKNOWN)
		log_line("cannot read names from the memory of process %d: %s; use --only-dumps",
			 hotspot->process->proc.pid, error.message);
	if (hotspot->state != LAYOUT_KNOWN)
		return;
	hotspot->call_stub_return = vm_read_word(&jvm->memory, jvm->layout.call_stub_return);
	hotspot_code_cache_open(&hotspot->code);
	hotspot_read_counters(&hotspot->lifetimes);
}

static struct vm *attach(const struct vm_target *target, struct capture_settings *capture)
{
	struct hotspot_process *hotspot = alloc_one(struct hotspot_process);
	struct process *process = target->process;
	const struct vm_options *options = &target->context->options;

	hotspot->rules = hotspot_rule_source;
	hotspot->process = process;
	hotspot->build = target->build;
	hotspot->bias = target->bias;
	hotspot->context = target->context;
	hotspot->jvm.memory = vm_memory_of_process(&process->proc);
	hotspot->lifetimes.jvm = &hotspot->jvm;
	hotspot->lifetimes.clock = process->jit.writer.clock;
	hotspot->code.lifetimes = hotspot->methods.lifetimes = &hotspot->lifetimes;
	hotspot->methods.with_lines = options->with_lines || options->with_code;
	/* A JVM forks only to run some other program. */
	if (!process->family.parent)
		load_layout(hotspot);
	if (hotspot->state == LAYOUT_UNKNOWN) {
		free(hotspot);
		return NULL;
	}
	process->rule_source = &hotspot->rules;
	/* BPF cannot walk these stacks to tell what is new, so each sample is read at once. */
	capture->urgency = READ_SOON;
	return &hotspot->vm;
}

static void forget_all(struct hotspot_process *hotspot)
{
	hotspot_code_cache_clear(&hotspot->code);
	hotspot_methods_clear(&hotspot->methods);
	hotspot->context->bytes -= hotspot->charged;
	hotspot->charged = hotspot->jvm.bytes = 0;
}

/* After a pause, each frame of a deep stack must be checked again. */
static void renew_allowance(struct hotspot_process *hotspot, uint64_t time)
{
	uint64_t pause = clock_before(time, hotspot->observed);

	for (uint64_t i = 0; i <= MIN(pause, LONGEST_PAID_PAUSE) / RENEWAL_PERIOD; i++)
		vm_memory_renew(&hotspot->jvm.memory);
	hotspot->observed = MAX(hotspot->observed, time);
}

/* Any word on the stack may be a return address. A false one only costs a look. */
static void sight_code(struct hotspot_process *hotspot, const struct sample *sample)
{
	const struct sample_section *stack = sample_section(sample, SECTION_STACK);
	const uint64_t *words = (const void *)stack->bytes;

	hotspot->lifetimes.sampled = sample->time;
	hotspot_blob_find(&hotspot->code, sample->registers[REG_PC]);
	for (size_t i = 0; i < stack->size / sizeof(*words); i++)
		hotspot_blob_find(&hotspot->code, words[i]);
}

static void observe(struct vm *vm, const struct sample *sample)
{
	struct hotspot_process *hotspot = process_of(vm);
	size_t bytes = hotspot->jvm.bytes;

	hotspot->context->bytes += bytes - hotspot->charged;
	hotspot->charged = bytes;
	/* Everything can be read again, so the caches are simply emptied. */
	if (bytes > PROCESS_BYTES || vm_context_is_overdrawn(hotspot->context, bytes))
		forget_all(hotspot);
	renew_allowance(hotspot, sample->time);
	if (hotspot->state == LAYOUT_AWAITED)
		load_layout(hotspot);
	else if (hotspot->state == LAYOUT_KNOWN && hotspot->lifetimes.counted < sample->time)
		hotspot_read_counters(&hotspot->lifetimes);
	/* The sample will wait for the log, until it is too late to confirm code that is new. */
	if (process_has_log(hotspot->process) || !hotspot->process->poll.polled)
		sight_code(hotspot, sample);
}

static void begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack)
{
	struct hotspot_process *hotspot = process_of(vm);

	(void)stack;
	hotspot->sample = sample;
	stack_copy_init(&hotspot->stack, sample);
}

static void detach(struct vm *vm)
{
	struct hotspot_process *hotspot = process_of(vm);

	hotspot->process->rule_source = NULL;
	forget_all(hotspot);
	array_free(&hotspot->entries.all);
	array_free(&hotspot->stubs.all);
	free(hotspot);
}

const struct vm_reader hotspot_reader = {
	.runtime = &runtime_hotspot,
	.examine = examine,
	.forget_build = forget_build,
	.attach = attach,
	.observe = observe,
	.begin = begin,
	.expand = hotspot_expand,
	.list_lines = hotspot_list_lines,
	.detach = detach,
};
