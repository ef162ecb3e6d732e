/* The reader of BEAM, which runs Erlang and Elixir. docs/internals/erlang.md explains it. */
#include "base/clock.h"
#include "base/log.h"
#include "runtimes/erlang/runtime.h"
#include "runtimes/erlang/source.h"
#include "runtimes/erlang/survey.h"

/* An emulator has started well within this, and is then surveyed only now and again. */
#define STARTING_TIME (10 * SECOND)
#define EAGER_PAUSE (2 * MILLISECOND)

static enum vm_presence examine(const struct elf_file *file, struct vm_build *build,
				struct error *error)
{
	return erlang_build_load(CONTAINER_OF(build, struct erlang_build, shared), file, error);
}

static void start_capture(struct erlang_process *erlang)
{
	struct vm *vm = &erlang->vm;
	struct erlang_capture layout = erlang->build->capture;

	layout.with_lines = vm_wants_lines(vm);
	memcpy(vm->capture.layout, &layout, sizeof(layout));
	vm->capture.tag = layout.active_index ? ERLANG_STACK : 0;
}

static void survey(struct erlang_process *erlang)
{
	struct vm *vm = &erlang->vm;
	uint64_t now = clock_now(vm->context->clock);

	if (erlang->routines.size || now < erlang->next_survey)
		return;
	erlang->first_survey = erlang->first_survey ?: now;

	bool is_starting = now - erlang->first_survey < STARTING_TIME;

	erlang->next_survey = now + (is_starting ? EAGER_PAUSE : SECOND);
	if (!erlang_survey(erlang) && !is_starting)
		log_once(&erlang->warned_unsurveyed,
			 "cannot find the code of Erlang in the memory of process %d, so its "
			 "functions "
			 "will be unnamed; restart it with +JPperf true among its flags",
			 vm->process->proc.pid);
	start_capture(erlang);
}

static bool attach(struct vm *vm)
{
	struct erlang_process *erlang = erlang_process_of(vm);

	erlang->build = CONTAINER_OF(vm->build, struct erlang_build, shared);
	erlang->rules = erlang_rule_source;
	vm->process->rule_source = &erlang->rules;
	/* BPF tells a new module, but not a new function in an old one. */
	vm->urgency = READ_SOON;
	survey(erlang);
	return true;
}

static void clear(struct vm *vm, bool is_ending)
{
	if (!is_ending)
		return;
	free((void *)erlang_process_of(vm)->routines.bytes);
	vm->process->rule_source = NULL;
}

static void observe(struct vm *vm, const struct sample *sample, bool will_wait)
{
	survey(erlang_process_of(vm));
	if (will_wait)
		erlang_read_ahead(erlang_process_of(vm), sample);
}

static char *logged_name(const struct vm_function *function, const char *tier)
{
	(void)tier;
	if (function->role == ROLE_RUNTIME)
		return NULL;
	return alloc_string(CONTAINER_OF(function, struct erlang_function, shown)->raw_name);
}

const struct vm_reader erlang_reader = {
	.build_size = sizeof(struct erlang_build),
	.size = sizeof(struct erlang_process),
	.examine = examine,
	.attach = attach,
	.clear = clear,
	.observe = observe,
	.begin = erlang_begin,
	.list_lines = erlang_list_lines,
	.logged_name = logged_name,
};
