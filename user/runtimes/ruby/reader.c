/* The reader of Ruby's memory. docs/internals/ruby.md explains it. */
#include "runtimes/ruby/functions.h"
#include "runtimes/ruby/heap.h"

static struct ruby_build *build_of(struct vm_build *shared)
{
	return CONTAINER_OF(shared, struct ruby_build, shared);
}

static enum vm_presence examine(const struct elf_file *file, struct vm_build *build,
				struct error *error)
{
	return ruby_build_load(build_of(build), file, error);
}

static void deinit_build(struct vm_build *build)
{
	block_cache_deinit(&build_of(build)->blocks);
}

static bool attach(struct vm *vm)
{
	struct ruby_process *ruby = ruby_process_of(vm);
	uint64_t thread_locals = vm->module->file->thread_locals.p_memsz;

	ruby->build = build_of(vm->build);
	ruby->rules = ruby_rule_source;
	if (!vm->process->rule_source)
		vm->process->rule_source = &ruby->rules;
	vm->capture.tag = RUBY_FRAMES;
	*(struct ruby_capture *)vm->capture.layout = (struct ruby_capture){
		.thread_local_words = MIN(thread_locals, RUBY_MOST_THREAD_LOCALS) / WORD_SIZE,
		.layout = ruby->build->version->layout,
	};
	return true;
}

static void clear(struct vm *vm, bool is_ending)
{
	struct ruby_process *ruby = ruby_process_of(vm);

	array_free(&ruby->calls);
	if (is_ending && vm->process->rule_source == &ruby->rules)
		vm->process->rule_source = NULL;
}

static void observe(struct vm *vm, const struct sample *sample, bool will_wait)
{
	const struct sample_section *section = sample_section(sample, RUBY_FRAMES);
	const struct ruby_frame *frames = (const void *)section->bytes;

	ruby_heap_renew(ruby_process_of(vm));
	for (size_t i = 0; will_wait && i < section->size / sizeof(*frames); i++)
		ruby_function_find(ruby_process_of(vm), &frames[i], sample->time);
}

static char *logged_name(const struct vm_function *function, const char *tier)
{
	(void)tier;
	return function->start.path ? alloc_printf("%s@%s", function->name, function->start.path)
				    : NULL;
}

const struct vm_reader ruby_reader = {
	.build_size = sizeof(struct ruby_build),
	.size = sizeof(struct ruby_process),
	.has_deep_stacks = true,
	.examine = examine,
	.deinit_build = deinit_build,
	.attach = attach,
	.clear = clear,
	.observe = observe,
	.begin = ruby_begin,
	.find_lock = ruby_find_lock,
	.holds_lock = ruby_holds_lock,
	.logged_name = logged_name,
};
