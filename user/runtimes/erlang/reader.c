/* The reader of BEAM, which runs Erlang and Elixir. docs/internals/erlang.md explains it. */
#include "base/clock.h"
#include "base/log.h"
#include "runtimes/erlang/runtime.h"
#include "runtimes/erlang/source.h"
#include "runtimes/erlang/survey.h"

/* An emulator that is starting is surveyed often, until so many surveys have failed. */
#define EAGER_SURVEYS 1000
#define EAGER_PAUSE (2 * MILLISECOND)
/* One that runs generated code has started, and can be surveyed unless it is loading more. */
#define FAILURES_TO_TELL 10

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

/* Returns whether it has just tried, and failed. */
static bool survey_fails(struct erlang_process *erlang)
{
	uint64_t now = clock_now(erlang->vm.context->clock);

	if (erlang->routines.size || now < erlang->next_survey)
		return false;
	erlang->next_survey = now + (erlang->surveys++ < EAGER_SURVEYS ? EAGER_PAUSE : SECOND);

	bool has_succeeded = erlang_survey(erlang);

	start_capture(erlang);
	return !has_succeeded;
}

static bool attach(struct vm *vm)
{
	struct erlang_process *erlang = erlang_process_of(vm);

	erlang->build = CONTAINER_OF(vm->build, struct erlang_build, shared);
	erlang->rules = erlang_rule_source;
	vm->process->rule_source = &erlang->rules;
	/* BPF tells a new module, but not a new function in an old one. */
	vm->urgency = READ_SOON;
	survey_fails(erlang);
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
	struct erlang_process *erlang = erlang_process_of(vm);

	if (survey_fails(erlang) && sample->flags & SAMPLE_HAS_USER &&
	    !code_location_find(vm->process, sample->registers[REG_PC], sample->time).module &&
	    ++erlang->late_failures == FAILURES_TO_TELL)
		log_line("cannot find the code of Erlang in the memory of process %d, so its "
			 "functions "
			 "are unnamed unless it logs them; start it with +JPperf true",
			 vm->process->proc.pid);
	if (will_wait)
		erlang_read_ahead(erlang, sample);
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
