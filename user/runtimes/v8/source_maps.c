#include "runtimes/v8/source_maps.h"

#include "base/cleanup.h"
#include "base/log.h"
#include "base/nanoseconds.h"
#include "base/redact.h"
#include "proc/files.h"
#include "runtimes/v8/strings.h"
#include "sourcemap/function_name.h"
#include "sourcemap/link.h"

#define PROCESS_BYTES (128 * MIB)
#define SHARED_BYTES (256 * MIB)
/* Base64 takes four characters for three bytes. */
#define LONGEST_URL (SOURCEMAP_MAX_SIZE / 3 * 4 + 4 * KIB)
#define KEPT_SOURCES (16 * MIB)
#define LARGEST_SCRIPT (192 * MIB)
/* How far apart a build, or a copy of it, may write a script and its map. */
#define ONE_BUILD (250 * MILLISECOND)

void v8_source_maps_forget(struct v8_source_maps *maps)
{
	for (size_t i = 0; i < maps->all.count; i++)
		sourcemap_destroy(maps->all.items[i]);
	array_free(&maps->all);
	*maps->shared_bytes -= maps->bytes;
	maps->bytes = 0;
	maps->is_full = false;
}

/* What the disk now has where a script came from. */
struct script_on_disk {
	bool is_same;  /* as what runs */
	bool is_newer; /* than the program */
	uint64_t written;
};

static struct script_on_disk find_on_disk(struct source_path path, const struct v8_script *script)
{
	CLEANUP(source_file_deinit) struct source_file file;
	struct source_proof by_text = { .digest = script->digest };
	struct source_proof by_age = { .since = path.proc->program_start };
	AUTO_FREE char *name = redact_path(script->name);
	struct error ignored;

	path.name = name;
	if (!source_file_read(&file, path, LARGEST_SCRIPT, &ignored))
		return (struct script_on_disk){ 0 };
	return (struct script_on_disk){ .is_same = source_file_belongs(&file, path, by_text),
					.is_newer = !source_file_belongs(&file, path, by_age),
					.written = file.changed };
}

/*
 * Nothing in a map says which build it is of. If the script that runs is newer than the program,
 * its map is one that was written with it. Otherwise it is one that was there from the start.
 */
static bool read_file(struct source_path path, struct sourcemap_link *link,
		      struct v8_script *script, struct error *error)
{
	CLEANUP(source_file_deinit) struct source_file file;

	path.name = link->base;
	if (!source_file_read(&file, path, SOURCEMAP_MAX_SIZE, error))
		return false;

	struct script_on_disk disk = find_on_disk(path, script);
	struct source_proof proof = { .since = path.proc->program_start };
	bool is_late = disk.is_same && disk.is_newer;

	errno = 0;
	if (is_late &&
	    (file.changed > disk.written + ONE_BUILD || disk.written > file.changed + ONE_BUILD))
		return error_fail(error,
				  "it has changed since process %d started, and %s was not written "
				  "with it; restart the process",
				  path.proc->pid, link->base);
	if (!is_late && !source_file_belongs(&file, path, proof))
		return error_fail(error,
				  "%s has changed since process %d started, and may be of another "
				  "build; restart the process",
				  link->base, path.proc->pid);
	script->built = is_late ? file.changed + ONE_BUILD : 0;
	link->size = file.size;
	link->bytes = file.text;
	file.text = NULL;
	return true;
}

/*
 * An inline map is always its script's. But the sources in it are data, unless the script came from
 * a file: one that has its text, or has been replaced.
 */
static bool may_show_inline_sources(struct source_path path, struct v8_script *script)
{
	struct script_on_disk disk = find_on_disk(path, script);

	script->built = disk.is_same && disk.is_newer ? disk.written + ONE_BUILD : 0;
	script->is_transpiled = !disk.is_same && !disk.is_newer;
	return !script->is_transpiled;
}

static bool charge(struct v8_source_maps *maps, size_t bytes, struct error *error)
{
	bool fits =
		maps->bytes + bytes <= PROCESS_BYTES && *maps->shared_bytes + bytes <= SHARED_BYTES;

	maps->is_full |= !fits;
	if (!fits)
		return error_fail(error,
				  "the memory for source maps is full; profile fewer processes");
	maps->bytes += bytes;
	*maps->shared_bytes += bytes;
	return true;
}

static bool load(struct v8_source_maps *maps, struct v8_heap *heap, uint64_t string, size_t length,
		 struct v8_script *script, struct error *error)
{
	if (length > LONGEST_URL)
		return error_fail(error, "the inline source map is over %zu MiB; split the bundle",
				  SOURCEMAP_MAX_SIZE / MIB);

	AUTO_FREE char *url = v8_string_part(heap, string, 0, length);
	CLEANUP(sourcemap_link_deinit) struct sourcemap_link link = { 0 };

	if (!url)
		return error_fail(error, "its URL moved while it was being read; try again");
	if (!sourcemap_link_resolve(&link, url, script->name, error))
		return false;

	AUTO_CLOSE int cwd = proc_resolve_cwd(maps->proc);
	struct source_path path = { .proc = maps->proc, .cwd = cwd };
	bool keeps_sources =
		maps->keeps_sources && (!link.bytes || may_show_inline_sources(path, script));

	if (!link.bytes && !read_file(path, &link, script, error))
		return false;

	/* Even a map that proves useless takes time, which this bounds. */
	if (!charge(maps, link.size / 4, error))
		return false;

	struct sourcemap *map = sourcemap_create(link.bytes, link.size, link.base,
						 keeps_sources ? KEPT_SOURCES : 0, error);

	if (map && charge(maps, sourcemap_footprint(map), error))
		script->map = *array_add(&maps->all) = map;
	else
		sourcemap_destroy(map);
	return script->map;
}

static void warn(struct v8_source_maps *maps, const char *name, const struct error *error)
{
	AUTO_FREE char *script = redact_path(name);
	enum log_turn turn = log_take_turn(&maps->warned, script);

	if (turn == LOG_THIS_ONE)
		log_line("%s is shown as it runs, since %s", *script ? script : "a script",
			 error->message);
	else if (turn == LOG_THAT_THERE_ARE_MORE)
		log_line("more of process %d's source maps cannot be used; --no-source-maps does "
			 "without them all",
			 maps->proc->pid);
}

void v8_source_maps_load(struct v8_source_maps *maps, struct v8_heap *heap,
			 const struct v8_object *object, struct v8_script *script)
{
	uint64_t url = v8_script_map_url(heap, object);
	struct error error;
	size_t length;

	errno = 0;
	if (!v8_string_length(heap, url, &length) || !length ||
	    load(maps, heap, url, length, script, &error))
		return;

	/* Packages are often published without the maps that they name. */
	bool is_packaged =
		strstr(script->name, "/node_modules/") || strstr(script->name, "/share/nodejs/");

	if (error.code != ENOENT || !is_packaged)
		warn(maps, script->name, &error);
}

const char *v8_original_name(struct v8_heap *heap, const struct v8_script *script, uint64_t source,
			     const char *name, uint32_t start)
{
	size_t count = MIN(start, SOURCEMAP_NAME_CONTEXT);
	AUTO_FREE char *before = v8_string_part(heap, source, start - count, count);
	struct sourcemap_function function = { .name = name,
					       .start = v8_script_position(script, start),
					       .text_before = before };

	return before ? sourcemap_function_name(script->map, &function) : NULL;
}
