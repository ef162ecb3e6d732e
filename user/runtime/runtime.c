#include "runtime/runtime.h"

#include <fnmatch.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "base/text.h"
#include "proc/maps.h"
#include "proc/strings.h"

#define SHELL_SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%"

static const struct runtime *const runtimes[] = {
	&runtime_node,	  &runtime_deno,   &runtime_bun, &runtime_dotnet, &runtime_cpython,
	&runtime_hotspot, &runtime_erlang, &runtime_php, &runtime_julia,  &runtime_ruby,
};

const struct runtime *runtime_next(runtime_set *set)
{
	size_t index = *set ? (size_t)__builtin_ctz(*set) : SIZE_MAX;

	*set &= *set - 1;
	return index < ARRAY_SIZE(runtimes) ? runtimes[index] : NULL;
}

runtime_set runtime_detect_file(const char *path)
{
	AUTO_FREE char *name = proc_plain_path(text_basename(path));

	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		for (const char *const *pattern = runtimes[i]->files; *pattern; pattern++)
			if (!fnmatch(*pattern, name, 0))
				return 1u << i;
	return 0;
}

runtime_set runtime_detect_process(struct proc *proc)
{
	runtime_set found = 0;

	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (runtimes[i]->is_present && runtimes[i]->is_present(proc))
			found |= 1u << i;
	return found;
}

static struct name take_apart(runtime_set present, const char *raw)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++) {
		struct name name = { 0 };

		if ((runtimes[i]->has_distinct_names || (present & 1u << i)) && runtimes[i]->tidy &&
		    runtimes[i]->tidy(raw, &name))
			return name;
	}
	return (struct name){ alloc_string(raw) };
}

struct name runtime_tidy(runtime_set present, const char *raw, enum name_style style)
{
	struct name name = take_apart(present, raw);

	if (style == NAMES_TIDY || (style == NAMES_WITH_TIERS && !name.tier.length))
		return name;

	AUTO_FREE char *bare = name.function;

	name.function = style == NAMES_RAW ? alloc_string(raw)
					   : alloc_printf("%s [%.*s]", bare, name.tier.length,
							  name.tier.start);
	return name;
}

static void put_word(FILE *out, const char *word)
{
	if (*word && !word[strspn(word, SHELL_SAFE)]) {
		fprintf(out, " %s", word);
		return;
	}
	fputs(" '", out);
	for (; *word; word++)
		fprintf(out, *word == '\'' ? "%c\\''" : "%c", *word);
	putc('\'', out);
}

char *runtime_restart_advice(const struct runtime *runtime, const struct proc *proc)
{
	CLEANUP(proc_strings_deinit) struct proc_strings words = proc_read_strings(proc, "cmdline");
	char *advice = NULL;
	size_t size;
	FILE *out = open_memstream(&advice, &size);

	if (!out)
		return alloc_string(runtime->restart_with);
	fprintf(out, "%s is not describing its code, so its functions will be unnamed; ",
		runtime->name);
	if (runtime->restart_needs)
		fprintf(out, "given %s, ", runtime->restart_needs);
	fprintf(out, "restart it as: %s", runtime->restart_with);
	for (const char *word = NULL; (word = proc_strings_next(&words, word));)
		put_word(out, word);
	fclose(out);
	return advice;
}
