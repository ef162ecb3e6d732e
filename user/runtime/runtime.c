#include "runtime/runtime.h"

#include <fnmatch.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "base/redact.h"
#include "base/text.h"
#include "proc/maps.h"
#include "runtime/pattern.h"

static const struct runtime *const runtimes[] = {
	&runtime_node,	  &runtime_deno,    &runtime_bun,    &runtime_dotnet,
	&runtime_cpython, &runtime_hotspot, &runtime_erlang, &runtime_php,
	&runtime_julia,	  &runtime_ruby,    &runtime_openj9, &runtime_native_image,
};

const struct runtime *runtime_next(runtime_set *set)
{
	size_t index = *set ? (size_t)__builtin_ctz(*set) : SIZE_MAX;

	*set &= *set - 1;
	return index < ARRAY_SIZE(runtimes) ? runtimes[index] : NULL;
}

runtime_set runtime_as_set(const struct runtime *runtime)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (runtimes[i] == runtime)
			return 1u << i;
	return 0;
}

runtime_set runtime_detect_file(const char *path)
{
	AUTO_FREE char *name = proc_plain_path(text_basename(path));

	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		for (const char *const *pattern = runtimes[i]->files; *pattern; pattern++)
			if (!fnmatch(*pattern, name, FNM_EXTMATCH))
				return 1u << i;
	return 0;
}

runtime_set runtime_detect_module(const char *path, const struct elf_file *file)
{
	runtime_set named = runtime_detect_file(path), found = named;

	for (size_t i = 0; file && i < ARRAY_SIZE(runtimes); i++) {
		const struct runtime *runtime = runtimes[i];

		if (runtime->is_in_file && (named & 1u << i || !runtime->files[0]))
			found = runtime->is_in_file(path, file) ? found | 1u << i
								: found & ~(1u << i);
	}
	return found;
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

/* Deno logs a TypeScript file's name with the lines of the JavaScript that it made from it. */
static void drop_transpiled_lines(struct name *name)
{
	if (!name->line || fnmatch("*.@(?([cm])ts|[jt]sx)", name->path, FNM_EXTMATCH) != 0)
		return;
	*strrchr(name->function, ':') = '\0';
	name->line = name->column = 0;
	name->traits |= CODE_FALSE_LINES;
}

struct name runtime_tidy(runtime_set present, const char *raw, enum name_style style)
{
	return runtime_tidy_in_tier(present, raw, style, NULL);
}

struct name runtime_tidy_in_tier(runtime_set present, const char *raw, enum name_style style,
				 const char *tier)
{
	const char *kind = pattern_kind(raw);
	char *redacted = kind ? NULL : redact_name(raw);
	struct name name = kind ? (struct name){ alloc_string(kind), .traits = CODE_UNCOMPILED }
				: take_apart(present, redacted);

	name.redacted = redacted;
	if (present & runtime_as_set(&runtime_deno))
		drop_transpiled_lines(&name);
	if (style != NAMES_RAW && pattern_is_code(raw))
		name.traits |= CODE_HOLDS_DATA;
	if (tier)
		name.tier = slice_of(tier);
	if (style == NAMES_TIDY || (style == NAMES_WITH_TIERS && !name.tier.length))
		return name;

	AUTO_FREE char *bare = name.function;

	name.function = style == NAMES_RAW ? alloc_string(raw)
					   : alloc_printf("%s [%.*s]", bare, name.tier.length,
							  name.tier.start);
	return name;
}

bool runtime_calls_from_frame(const char *raw)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (runtimes[i]->calls_from_frame && runtimes[i]->calls_from_frame(raw))
			return true;
	return false;
}
