/* The reader of CoreCLR, the runtime of .NET. docs/internals/dotnet.md explains it. */
#include "base/log.h"
#include "runtimes/dotnet/code.h"
#include "runtimes/dotnet/runtime.h"

static struct dotnet_build *build_of(struct vm_build *build)
{
	return CONTAINER_OF(build, struct dotnet_build, shared);
}

static enum vm_presence examine(const struct elf_file *file, struct vm_build *build,
				struct error *error)
{
	return dotnet_layout_load(&build_of(build)->layout, file, error);
}

static void deinit_build(struct vm_build *build)
{
	block_cache_deinit(&build_of(build)->blocks);
	intern_deinit(&build_of(build)->unusable_pdbs);
}

static bool attach(struct vm *vm)
{
	struct dotnet_process *dotnet = dotnet_process_of(vm);

	dotnet->rules = dotnet_rule_source;
	dotnet->build = build_of(vm->build);
	dotnet->layout = &dotnet->build->layout;
	dotnet->memory = vm_block_source(&vm->memory, NULL);
	dotnet->lifetimes.vm = vm;
	vm->process->rule_source = &dotnet->rules;
	vm->capture.tag = DOTNET_COLLECTOR;
	memcpy(vm->capture.layout, &dotnet->layout->capture, sizeof(dotnet->layout->capture));
	/* BPF cannot walk these stacks to tell what is new. */
	vm->urgency = READ_SOON;
	if (dotnet->layout->release > DOTNET_NEWEST_KNOWN && vm_wants_lines(vm))
		log_once(&dotnet->build->warned_no_pdb,
			 "process %d has a later .NET than 10, so its methods have no lines; look "
			 "for a later jitprof",
			 vm->process->proc.pid);
	return true;
}

static void clear(struct vm *vm, bool is_ending)
{
	struct dotnet_process *dotnet = dotnet_process_of(vm);

	dotnet_source_indexes_close(dotnet);
	array_free(&dotnet->ranges.sorted);
	dotnet->freed_code = 0;
	if (is_ending)
		vm->process->rule_source = NULL;
}

static void read_if_mortal(struct vm *vm, uint64_t address)
{
	struct dotnet_process *dotnet = dotnet_process_of(vm);

	if (address <= UINT32_MAX)
		return;

	const struct mapping *mapping = mapping_of(
		timeline_find_past(&vm->process->space, address, dotnet->lifetimes.sampled));
	const struct dotnet_range *range =
		mapping && !mapping->module ? dotnet_range_find(dotnet, address) : NULL;

	if (range && range->is_mortal)
		dotnet_code_find(dotnet, address, NULL);
}

static void observe(struct vm *vm, const struct sample *sample, bool will_wait)
{
	struct dotnet_process *dotnet = dotnet_process_of(vm);

	dotnet_lifetimes_move_to(&dotnet->lifetimes, sample->time);
	if (!dotnet->range_map) {
		dotnet->range_map = dotnet->layout->range_map
					    ? vm->bias + dotnet->layout->range_map
					    : dotnet_variable(dotnet, VARIABLE_RANGE_MAP);
		/* At first, all its heaps are new to us. */
		dotnet_note_new_heap(&dotnet->lifetimes);
	}
	/* Afterwards it will be too late to confirm code that is new. */
	if (will_wait)
		vm_visit_possible_pcs(vm, sample, read_if_mortal);
}

static char *logged_name(const struct vm_function *function, const char *tier)
{
	/* Of what has that role, only these have a descriptor. */
	if (function->role == ROLE_RUNTIME && !strstr(function->name, "IL_STUB"))
		return NULL;

	const char *name = CONTAINER_OF(function, struct dotnet_method, function)->logged_name;

	return tier ? alloc_printf("%s[%s]", name, tier) : alloc_string(name);
}

const struct vm_reader dotnet_reader = {
	.build_size = sizeof(struct dotnet_build),
	.size = sizeof(struct dotnet_process),
	.patience = 32 * MILLISECOND,
	.examine = examine,
	.deinit_build = deinit_build,
	.attach = attach,
	.clear = clear,
	.observe = observe,
	.begin = dotnet_begin,
	.expand = dotnet_expand,
	.list_lines = dotnet_list_lines,
	.logged_name = logged_name,
};
