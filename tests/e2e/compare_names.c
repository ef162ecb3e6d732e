/*
 * Usage: compare_names PID. Samples a process that writes a jitdump, until stdin closes, and prints
 * a line for each physical frame that the dump describes: the dump's name, a tab, and the VM
 * reader's, if it has one. The program itself would hide a reader's failure behind the dump.
 */
#include <poll.h>
#include <stdio.h>

#include "base/log.h"
#include "record/pipeline.h"
#include "vm/readers.h"

#define FREQUENCY 997

struct comparer {
	struct sample_sink sink;
	struct naming *naming;
};

/* A regular expression is compared by its pattern, whether or not that may be shown. */
static uint32_t in_full(struct function_name name)
{
	return name.with_pattern ?: name.function;
}

static void compare(struct sample_sink *sink, const struct resolved_sample *sample)
{
	struct naming *naming = CONTAINER_OF(sink, struct comparer, sink)->naming;
	const struct active_function *functions = sample->functions;

	for (size_t i = 0; i < sample->function_count; i++) {
		const struct cached_pc *where = &functions[i].physical->where;

		if (!functions[i].owns_code || !where->is_in_jit_code)
			continue;

		uint32_t logged = in_full(naming_pc(naming, where).name);
		uint32_t read = functions[i].is_from_vm ? in_full(functions[i].name) : 0;

		printf("%s\t%s\n", profile_name(naming->names, logged),
		       profile_name(naming->names, read));
	}
}

int main(int argc, char **argv)
{
	const struct pipeline_options options = {
		.sampling = { .frequency = FREQUENCY,
			      .stack_bytes = SAMPLER_DEFAULT_STACK,
			      .max_depth = SAMPLER_DEFAULT_DEPTH },
		.resolving = { .max_depth = SAMPLER_DEFAULT_DEPTH, .name_style = NAMES_WITH_TIERS },
		.vm_readers = vm_readers,
		.reading.without_source_maps = true,
	};
	static struct pipeline pipeline;
	struct comparer comparer = { .sink.add = compare, .naming = &pipeline.resolver.naming };
	pid_t pid = argc == 2 ? (pid_t)strtol(argv[1], NULL, 10) : 0;
	struct error error;

	if (!pipeline_init(&pipeline, &options, &error) ||
	    !tracker_attach(&pipeline.tracker, pid, &error) ||
	    !sampler_add_target(pipeline.sampler, pid, &error)) {
		log_line("%s", error.message);
		return 1;
	}
	pipeline_add_sink(&pipeline, &comparer.sink);
	pipeline_catch_up(&pipeline, 60 * SECOND);
	sampler_start(pipeline.sampler);
	log_line("sampling process %d", pid);
	while (!poll(&(struct pollfd){ .fd = 0, .events = POLLIN }, 1, 0))
		pipeline_run(&pipeline, 0, UINT64_MAX);
	pipeline_finish(&pipeline);
	pipeline_deinit(&pipeline);
	return 0;
}
