/* Several readers in one process, what the frame cache keeps of them, and how long samples wait. */
#include <fcntl.h>

#include "pipeline_rig.h"

enum {
	INNER,
	OUTER,
	COMPILED
};

struct fake_vm {
	struct vm vm;
	size_t expansions;
};

/* Each finds its VM in any file, so the table is given one at a time. */
static enum vm_presence examine(const struct elf_file *file, struct vm_build *build,
				struct error *error)
{
	return VM_READABLE;
}

static bool attach(struct vm *vm)
{
	vm->capture.tag = 1;
	return true;
}

/* An interpreter that runs one call in every third frame. That of frame 9 is never walked to. */
static void add_runs(struct vm *vm, size_t first, const char *name)
{
	for (size_t place = first; place < 10; place += 3) {
		*array_add(&vm->merge.calls) = (struct vm_frame){ vm_routine(&vm->cache, name) };
		if (place < vm->merge.stack->frames.count)
			*array_add(&vm->merge.runs) =
				(struct vm_run){ vm->merge.calls.count, place, place, place };
	}
}

static void begin_inner(struct vm *vm, const struct sample *sample,
			const struct physical_stack *stack)
{
	add_runs(vm, 0, "a");
}

static void begin_outer(struct vm *vm, const struct sample *sample,
			const struct physical_stack *stack)
{
	add_runs(vm, 2, "b");
}

static void begin_nothing(struct vm *vm, const struct sample *sample,
			  const struct physical_stack *stack)
{
}

/* Function 1 is its code, with a call inlined there. */
static enum vm_answer expand(struct vm *vm, const struct physical_frame *frame,
			     struct vm_expansion *out)
{
	if ((frame->pc - CODE) / CODE_SIZE != 1)
		return VM_NOT_MINE;
	if (vm_cached_code(vm, &frame->where) && frame->where.entry->expansion)
		return VM_AS_BEFORE;

	struct vm_code made = vm_code_make(vm, VM_MACHINE_CODE, CODE + CODE_SIZE, CODE_SIZE);
	struct vm_code *code = arena_copy(&vm->cache.arena, &made, sizeof(made));

	CONTAINER_OF(vm, struct fake_vm, vm)->expansions++;
	vm_codes_add(&vm->codes, code);
	cached_pc_set_code(&frame->where, code);
	out->frames[out->count++] = (struct vm_frame){ vm_routine(&vm->cache, "in") };
	out->frames[out->count++] = (struct vm_frame){ vm_routine(&vm->cache, "jit") };
	vm_frame_set_machine_code(&out->frames[1], code, 0);
	out->lasts = true;
	return VM_EXPANDED;
}

#define FAKE(...)                                                                 \
	{                                                                         \
		.name = "Fake", .reader = &(const struct vm_reader)               \
		{                                                                 \
			sizeof(struct vm_build), sizeof(struct fake_vm),          \
				.examine = examine, .attach = attach, __VA_ARGS__ \
		}                                                                 \
	}

static const struct runtime fakes[] = {
	[INNER] = FAKE(.begin = begin_inner),
	[OUTER] = FAKE(.begin = begin_outer, .patience = 20 * MILLISECOND),
	[COMPILED] = FAKE(.begin = begin_nothing, .expand = expand),
};

static struct vm *add_vm(struct rig *rig, size_t fake)
{
	struct vm_table *table = &rig->pipeline.vms;
	struct module_cache *modules = &rig->pipeline.tracker.modules;
	struct vm *vm = rig->processes[0]->vms;
	struct module *module = vm ? module_open(modules, open("/proc/self/exe", O_RDONLY), "exe")
				   : module_open_vdso(modules);

	table->runtimes = (const struct runtime *const[]){ &fakes[fake], NULL };
	table->observer.on_module(&table->observer, rig->processes[0], module, 0);
	table->runtimes = NULL;
	module_release(module);
	return vm ? vm->next : rig->processes[0]->vms;
}

static const char *resolve(struct rig *rig, size_t depth, bool is_whole)
{
	size_t count = rig->arrivals.count;
	struct sample *sample = replay_sample(rig->pids[0], at(rig, 1000 + 2000 * count), depth, 0);

	sample->stack_base += is_whole ? 0 : MIB;
	run_until(rig, 3000 + 2000 * count);
	assert_int_equal(rig->arrivals.count, count + 1);
	return rig->arrivals.items[count].stack;
}

TEST(the_calls_of_two_interpreters_interleave)
{
	RIG(rig, NULL);

	add_dump(&rig, &(struct builder){ 0 });
	add_vm(&rig, INNER);
	add_vm(&rig, OUTER);
	assert_int_equal(kernel.capture.vm_count, 2);
	assert_string_equal(resolve(&rig, 6, true), "target;b;[unknown];a;b;middle;a");
}

/* Nothing says how the calls of one lie among those of the other. */
TEST(beyond_the_end_of_a_walk_only_one_interpreters_calls_are_added)
{
	RIG(rig, NULL);

	rig.pipeline.resolver.options.max_depth = 100;
	add_dump(&rig, &(struct builder){ 0 });
	add_vm(&rig, INNER);
	assert_string_equal(resolve(&rig, 3, false),
			    "target;a;a;a;[native frames omitted];root;middle;a");
	add_vm(&rig, OUTER);
	assert_string_equal(resolve(&rig, 3, false),
			    "target;[truncated];a;a;a;[native frames omitted];b;middle;a");
}

TEST(an_expansion_is_kept_until_its_readers_cache_is_cleared)
{
	RIG(rig, NULL);

	add_dump(&rig, &(struct builder){ 0 });
	add_vm(&rig, INNER);

	struct fake_vm *compiled = CONTAINER_OF(add_vm(&rig, COMPILED), struct fake_vm, vm);

	for (size_t i = 0; i < 4; i++) {
		compiled->vm.wants_clearing = i == 2;
		assert_string_equal(resolve(&rig, 4, true), "target;a;root;jit;in;a");
		assert_int_equal(compiled->expansions, 1 + i / 2);
	}
}

TEST(raw_names_need_no_help_from_a_reader)
{
	RIG(rig, NULL);

	rig.pipeline.resolver.naming.style = NAMES_RAW;
	add_dump(&rig, &(struct builder){ 0 });
	add_vm(&rig, INNER);
	assert_string_equal(resolve(&rig, 2, true), "target;middle;a");
}

/* In milliseconds, once the process has been sampled at that age. */
static uint64_t patience_at(struct rig *rig, uint64_t age)
{
	struct sample sample = { .time = rig->processes[0]->born + age * MILLISECOND,
				 .flags = SAMPLE_IS_PRESSING };
	uint64_t next_look =
		vm_table_observe(&rig->pipeline.vms, rig->processes[0], &sample, false);

	assert_int_equal(next_look, kernel.capture.patience ?: UINT64_MAX);
	return kernel.capture.patience / MILLISECOND;
}

TEST(patience_grows_with_age_and_ends_while_a_vm_is_restless)
{
	RIG(rig, NULL);
	struct vm *vm = add_vm(&rig, INNER);

	rig.processes[0]->born = at(&rig, 1000);
	assert_int_equal(patience_at(&rig, 99), 0);
	assert_int_equal(patience_at(&rig, 100), 2);
	assert_int_equal(patience_at(&rig, 1000), 16);
	assert_int_equal(patience_at(&rig, 60000), 128);
	vm->restless_until = at(&rig, 1000 + 62000);
	assert_int_equal(patience_at(&rig, 61000), 0);
	assert_int_equal(patience_at(&rig, 62000), 128);
	add_vm(&rig, OUTER);
	assert_int_equal(patience_at(&rig, 63000), 16);
}

RUN(REPLAY(the_calls_of_two_interpreters_interleave),
    REPLAY(beyond_the_end_of_a_walk_only_one_interpreters_calls_are_added),
    REPLAY(an_expansion_is_kept_until_its_readers_cache_is_cleared),
    REPLAY(patience_grows_with_age_and_ends_while_a_vm_is_restless),
    REPLAY(raw_names_need_no_help_from_a_reader))
