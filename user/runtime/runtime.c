#include "runtime/runtime.h"

#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/redact.h"
#include "base/text.h"

const struct runtime *runtime_next(runtime_set *set)
{
	for (unsigned i = 0; *set && runtimes[i]; i++) {
		if (*set & 1u << i) {
			*set &= *set - 1;
			return runtimes[i];
		}
	}
	return NULL;
}

runtime_set runtime_as_set(const struct runtime *runtime)
{
	for (unsigned i = 0; runtimes[i]; i++)
		if (runtimes[i] == runtime)
			return 1u << i;
	return 0;
}

runtime_set runtime_detect_file(const char *path)
{
	AUTO_FREE char *name = proc_plain_path(text_basename(path));

	FOR_EACH_RUNTIME(runtime)
		for (const char *const *pattern = runtime->files; *pattern; pattern++)
			if (!fnmatch(*pattern, name, FNM_EXTMATCH))
				return runtime_as_set(runtime);
	return 0;
}

/* A library does not count: GraalVM's HotSpot has its JIT compiler in a native image. */
static bool is_linked_in(const struct runtime *runtime, const char *path,
			 const struct elf_file *file)
{
	for (const char *const *name = runtime->sections; name && *name; name++)
		if (intern_find(&file->loaded_sections, *name, strlen(*name)) != INTERN_NONE)
			return !strstr(text_basename(path), ".so");
	return false;
}

runtime_set runtime_detect_module(const char *path, const struct elf_file *file)
{
	runtime_set found = runtime_detect_file(path);

	if (!file)
		return found;
	FOR_EACH_RUNTIME(runtime) {
		runtime_set own = runtime_as_set(runtime);

		if (is_linked_in(runtime, path, file))
			found |= own;
		if (found & own && runtime->is_in_file && !runtime->is_in_file(path, file))
			found &= ~own;
	}
	return found;
}

runtime_set runtime_detect_process(struct proc *proc)
{
	runtime_set found = 0;

	FOR_EACH_RUNTIME(runtime)
		if (runtime->is_present && runtime->is_present(proc))
			found |= runtime_as_set(runtime);
	return found;
}

/* The part of a path from its package's name on; or NULL. `runtime` may be NULL. */
static const char *find_package(const struct runtime *runtime, const char *path)
{
	const char *const *folder = runtime ? runtime->package_folders : NULL, *inside = NULL;

	for (; folder && *folder && !inside; folder++)
		for (const char *at = path; (at = strstr(at, *folder)); at++)
			inside = at + strlen(*folder);
	return inside;
}

static const char *shorten(const struct runtime *runtime, const char *path)
{
	const char *name = text_basename(path), *inside = find_package(runtime, path);
	const char *slash = name > path ? memrchr(path, '/', (size_t)(name - 1 - path)) : NULL;

	/* Such as node:internal/timers. */
	if (path[0] != '/' && !strstr(path, "://"))
		return path;
	if (!inside && slash &&
	    text_starts_with_any(name, LIST("index.", "__init__.", "__main__.")))
		return slash + 1;
	return inside ?: name;
}

static enum role find_role(const struct runtime *runtime, const struct name *name)
{
	const char *text = name->path && !name->hides_path ? name->path : name->function;

	for (const char *const *sign = runtime->libraries; sign && *sign; sign++)
		if (**sign == '/' ? strstr(text, *sign) : text_after(text, *sign))
			return ROLE_LIBRARY;
	return find_package(runtime, text) ? ROLE_LIBRARY : ROLE_APPLICATION;
}

void runtime_finish_name(const struct runtime *runtime, struct name *name, enum name_style style,
			 const char *raw)
{
	bool has_path = name->path && !name->hides_path && (*name->path || name->line);
	bool has_tier = style == NAMES_WITH_TIERS && name->tier.length;
	AUTO_FREE char *bare = name->function;
	char line[16] = "";

	if (runtime && !name->role)
		name->role = find_role(runtime, name);
	if (has_path && name->line)
		snprintf(line, sizeof(line), ":%u", name->line);
	if (style == NAMES_RAW) {
		name->function = alloc_string(raw);
		name->traits &= ~(unsigned)CODE_HOLDS_DATA;
		name->pattern.length = 0;
	} else {
		name->function =
			alloc_printf("%s%s%s%s%s%.*s%s", bare, has_path ? " " : "",
				     has_path ? shorten(runtime, name->path) : "", line,
				     has_tier ? " [" : "", has_tier ? name->tier.length : 0,
				     has_tier ? name->tier.start : "", has_tier ? "]" : "");
	}
	if (name->path && text_after(name->path, "file:///"))
		memmove(name->path, name->path + strlen("file://"),
			strlen(name->path + strlen("file://")) + 1);
}

/* Returns the runtime whose form it has, or NULL. */
static const struct runtime *parse(runtime_set present, const char *raw, struct name *name)
{
	FOR_EACH_RUNTIME(runtime)
		if (runtime->parse_logged_pattern && runtime->parse_logged_pattern(raw, name))
			return runtime;

	char *redacted = redact_name(raw);

	FOR_EACH_RUNTIME(runtime) {
		*name = (struct name){ .redacted = redacted };
		if ((runtime->has_distinct_names || present & runtime_as_set(runtime)) &&
		    runtime->parse_logged_name && runtime->parse_logged_name(redacted, name))
			return runtime;
	}
	*name = (struct name){ .function = alloc_string(redacted), .redacted = redacted };
	return NULL;
}

struct name runtime_parse_name(runtime_set present, const char *raw, enum name_style style)
{
	struct name name = { 0 };

	runtime_finish_name(parse(present, raw, &name), &name, style, raw);
	return name;
}

bool runtime_is_interpreter(const char *name)
{
	FOR_EACH_RUNTIME(runtime)
		if (runtime->signs.is_interpreter && runtime->signs.is_interpreter(name))
			return true;
	return false;
}

bool runtime_calls_from_frame(const char *raw)
{
	FOR_EACH_RUNTIME(runtime)
		if (runtime->calls_from_frame && runtime->calls_from_frame(raw))
			return true;
	return false;
}
