#include "annotate/tier_counter.h"

#include "base/cleanup.h"
#include "profile/history.h"

static bool has_working_dump(const struct process *process)
{
	for (EACH_VALUE(dump, &process->jit.index.dumps))
		if (jit_dump_is_open(dump) && !dump->failed)
			return true;
	return false;
}

static void count_compilation(struct code_listener *listener, const struct process *process,
			      const struct jit_code *code, uint64_t time)
{
	struct tier_counter *counter = CONTAINER_OF(listener, struct tier_counter, listener);

	/* A map repeats what a dump says, and may be read first. */
	if (time < counter->since ||
	    (!code->dump &&
	     (has_working_dump(process) ||
	      jit_index_find(&process->jit.index, code->address, time).code != code)))
		return;

	CLEANUP(name_deinit)
	struct name name = runtime_parse_name(process->runtimes, code->name, counter->style);
	struct function_identity function = name_as_function(&name);

	if (!(name.traits & CODE_UNCOMPILED))
		history_add_compilation(counter->profile->history, &counter->profile->names,
					&function);
}

/* Time in the runtime's helpers and its interpreter goes to their caller. A wait has no tier. */
static void count_sample(struct sample_sink *sink, const struct resolved_sample *sample)
{
	struct tier_counter *counter = CONTAINER_OF(sink, struct tier_counter, sink);

	for (size_t i = 0; i < sample->function_count && sample->kind == SAMPLE_ON_CPU; i++) {
		struct call call = sample->functions[i].call;

		if (call.tier) {
			history_add_sample(counter->profile->history,
					   call_function(counter->profile, call), call.tier,
					   sample->weight);
			return;
		}
	}
}

void tier_counter_init(struct tier_counter *counter, struct profile *profile, enum name_style style)
{
	*counter = (struct tier_counter){
		.sink.add = count_sample,
		.listener.on_code = count_compilation,
		.since = UINT64_MAX,
		.profile = profile,
		.style = style,
	};
	profile->history = history_create();
}
