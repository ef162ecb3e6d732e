/* When the pipeline calls a VM reader, shown with the smallest possible one. */
#include "pipeline_rig.h"

/* It finds two functions in the leaf's frame, and none in the second. */
static struct {
	struct vm vm;
	uint64_t observed_after;
	bool is_attached;
} fake;

static enum vm_presence examine(const struct elf_file *file, void **build, struct error *error)
{
	*build = NULL;
	return VM_READABLE;
}

static struct vm *attach(const struct vm_target *target, struct capture_settings *capture)
{
	fake.is_attached = true;
	capture->flags = CAPTURE_WAKES_READER;
	return &fake.vm;
}

static void observe(struct vm *vm, const struct sample *sample)
{
	fake.observed_after = replay_now() - sample->time + 1;
}

static void begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack)
{
}

static bool expand(struct vm *vm, const struct physical_frame *frame, struct vm_expansion *out)
{
	out->frames[0] = (struct vm_frame){ .id = 1, .prefix = "", .name = "inlined" };
	out->frames[1] = (struct vm_frame){ .id = 2, .prefix = "", .name = "host" };
	out->count = frame->is_leaf ? 2 : 0;
	return frame->sp < STACK + 2 * FRAME_SIZE;
}

static void detach(struct vm *vm)
{
	fake.is_attached = false;
}

static const struct vm_reader fake_reader = {
	.examine = examine,
	.forget_build = free,
	.attach = attach,
	.observe = observe,
	.begin = begin,
	.expand = expand,
	.detach = detach,
};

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
	RIG(rig, &fake_reader);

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
	assert_int_equal(kernel.capture.flags, 0);
}

TEST(a_vm_reader_observes_a_sample_that_must_wait_for_a_log)
{
	RIG(rig, &fake_reader);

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
