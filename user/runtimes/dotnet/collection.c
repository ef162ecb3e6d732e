/* Telling the samples of a garbage collection, though the runtime has no symbols. */
#include "runtimes/dotnet/process.h"
#include "runtimes/dotnet/runtime.h"

static bool is_running_in(const struct sample *sample, const char *thread)
{
	return sample->kind == SAMPLE_ON_CPU &&
	       !strncmp(sample->thread_name, thread, sizeof(sample->thread_name));
}

/* Unless the collector has threads of its own, one that allocates stops the others and collects. */
static bool has_stopped_others(const struct sample *sample)
{
	uint64_t record = sample_section(sample, DOTNET_COLLECTOR)->address;

	return record >= sample->registers[REG_SP] && record < sample->stack_base;
}

/* The runtime's outermost frame before any managed one, unless its symbols speak for it. */
static const struct physical_frame *
find_collection(struct vm *vm, const struct physical_stack *stack, bool needs_caller)
{
	const struct physical_frame *frame = stack->frames.items, *found = NULL;
	const struct physical_frame *end = frame + stack->frames.count;

	for (; frame < end && frame->where.is_in_module; frame++)
		if (cached_pc_location(&frame->where).module == vm->module)
			found = frame;
	/* The threads of the debugger, of tracing and of tiered compilation stop the others too. */
	if (!found || (needs_caller && frame == end))
		return NULL;
	return module_find_function(vm->module, &vm->process->proc,
				    cached_pc_location(&found->where).module_address)
		       ? NULL
		       : found;
}

void dotnet_begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack)
{
	struct dotnet_process *dotnet = dotnet_process_of(vm);
	bool is_background = is_running_in(sample, ".NET BGC");
	bool is_own_thread = is_background || is_running_in(sample, ".NET Server GC");

	dotnet_lifetimes_move_to(&dotnet->lifetimes, sample->time);
	dotnet->collection_name = is_background ? DOTNET_BACKGROUND_COLLECTION : DOTNET_COLLECTION;
	dotnet->collection = is_own_thread || has_stopped_others(sample)
				     ? find_collection(vm, stack, !is_own_thread)
				     : NULL;
}
