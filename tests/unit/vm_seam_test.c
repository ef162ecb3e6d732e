/* When the pipeline calls a VM reader, shown with the smallest possible one. */
#include "pipeline_rig.h"

/* It finds two functions in the leaf's frame, and none in the second. */
static struct {
	uint64_t observed_after;
	bool is_attached;
} fake;

static enum vm_presence examine(const struct elf_file *file, struct vm_build *build,
				struct error *error)
{
	return VM_READABLE;
}

static bool attach(struct vm *vm)
{
	fake.is_attached = true;
	vm->urgency = READ_AT_ONCE;
	return true;
}

static void observe(struct vm *vm, const struct sample *sample, bool will_wait)
{
	fake.observed_after = replay_now() - sample->time + 1;
}

static void begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack)
{
}

static enum vm_answer expand(struct vm *vm, const struct physical_frame *frame,
			     struct vm_expansion *out)
{
	out->frames[0] = (struct vm_frame){ vm_routine(&vm->cache, "inlined") };
	out->frames[1] = (struct vm_frame){ vm_routine(&vm->cache, "host") };
	out->count = frame->is_leaf ? 2 : 0;
	return frame->sp < STACK + 2 * FRAME_SIZE ? VM_EXPANDED : VM_NOT_MINE;
}

static void clear(struct vm *vm, bool is_ending)
{
	fake.is_attached = !is_ending;
}

static const struct vm_reader fake_reader = {
	.build_size = sizeof(struct vm_build),
	.size = sizeof(struct vm),
	.examine = examine,
	.attach = attach,
	.observe = observe,
	.begin = begin,
	.expand = expand,
	.clear = clear,
};
static const struct runtime fake_runtime = { .name = "Fake", .reader = &fake_reader };
static const struct runtime *const fakes[] = { &fake_runtime, NULL };

/* The fake reader finds its VM in any file. */
static void map_vm(struct rig *rig)
{
	struct tracker_observer *observer = &rig->pipeline.vms.observer;
	struct module *module = module_open_vdso(&rig->pipeline.tracker.modules);

	observer->on_module(observer, rig->processes[0], module, 0);
	module_release(module);
}

TEST(a_vm_reader_names_a_sample_at_once_if_there_is_no_log)
{
	RIG(rig, fakes);

	map_vm(&rig);
	replay_map(rig.pids[0], rig.start, CODE, "/nowhere/node");
	replay_sample(rig.pids[0], at(&rig, 1250), 3, 0);
	run_until(&rig, 1251);
	assert_int_equal(rig.arrivals.count, 1);
	assert_int_equal(rig.arrivals.items[0].waited, 0);
	assert_string_equal(rig.arrivals.items[0].stack, "target;[node];host;inlined");

	process_end(rig.processes[0], replay_now());
	assert_true(fake.is_attached);
	run_until(&rig, 2500);
	assert_false(fake.is_attached);
	assert_int_equal(kernel.capture.urgency, 0);
}

TEST(a_vm_reader_observes_a_sample_that_must_wait_for_a_log)
{
	RIG(rig, fakes);

	add_dump(&rig, &(struct builder){ 0 });
	map_vm(&rig);
	replay_sample(rig.pids[0], at(&rig, 250), 3, 0);
	fake.observed_after = 0;
	run_until(&rig, 251);
	assert_int_equal(fake.observed_after, 1);
	assert_int_equal(rig.arrivals.count, 0);
	run_until(&rig, 2000);
	assert_string_equal(rig.arrivals.items[0].stack, "target;root;host;inlined");
}

RUN(REPLAY(a_vm_reader_names_a_sample_at_once_if_there_is_no_log),
    REPLAY(a_vm_reader_observes_a_sample_that_must_wait_for_a_log))
