/*
 * Usage: compare_names PID. Samples a process that writes a jitdump, until stdin closes, and prints
 * a line for each physical frame that the dump describes: the dump's name, a tab, and the VM
 * reader's, if it has one. The program itself would hide a reader's failure behind the dump.
 */
#include <stdio.h>

#include "comparing.h"

struct comparer {
	struct sample_sink sink;
	struct naming *naming;
};

/* A regular expression is compared by its pattern, whether or not that may be shown. */
static const char *in_full(const struct naming *naming, struct call call)
{
	if (call.pattern)
		naming_show_pattern(naming, &call, SIZE_MAX);
	return profile_name(naming->profile, call_function(naming->profile, call));
}

static void compare(struct sample_sink *sink, const struct resolved_sample *sample)
{
	struct naming *naming = CONTAINER_OF(sink, struct comparer, sink)->naming;
	const struct active_function *functions = sample->functions;

	for (size_t i = 0; i < sample->function_count; i++) {
		const struct cached_pc *where = &functions[i].physical->where;

		if (!functions[i].owns_code || !where->is_in_jit_code)
			continue;

		printf("%s\t", in_full(naming, naming_pc(naming, where)));
		puts(functions[i].vm ? in_full(naming, functions[i].call) : "");
	}
}

int main(int argc, char **argv)
{
	static struct pipeline pipeline;
	struct comparer comparer = { .sink.add = compare, .naming = &pipeline.resolver.naming };

	return !compare_until_input_ends(&pipeline, argc, argv, &comparer.sink);
}
