#include "vm/v8/source_maps.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/log.h"
#include "proc/files.h"
#include "sourcemap/function_name.h"
#include "sourcemap/link.h"
#include "vm/v8/strings.h"

#define PROCESS_BYTES (128 * MIB)
#define SHARED_BYTES (256 * MIB)
/* Base64 takes four characters for three bytes. */
#define LONGEST_URL (SOURCEMAP_MAX_SIZE / 3 * 4 + 4 * KIB)
#define KEPT_SOURCES (16 * MIB)
#define MOST_WARNINGS 10

void v8_source_maps_forget(struct v8_source_maps *maps)
{
	*maps->shared_bytes -= maps->bytes;
	maps->bytes = 0;
	maps->is_full = false;
}

void v8_source_maps_deinit(struct v8_source_maps *maps)
{
	v8_source_maps_forget(maps);
	intern_deinit(&maps->warned);
}

static bool read_file(struct proc *proc, struct sourcemap_link *link, struct error *error)
{
	AUTO_CLOSE int cwd = proc_resolve_cwd(proc);
	AUTO_CLOSE int fd = proc_open_source(proc, cwd, link->base, error);
	struct stat status;

	if (fd < 0 || !file_stat(fd, &status)) {
		errno = fd < 0 ? error->code : errno;
		return error_fail(error, "the process cannot read %s: %m; put the map there",
				  link->base);
	}
	if ((size_t)status.st_size > SOURCEMAP_MAX_SIZE)
		return error_fail(error, "%s is over %zu MiB; split the bundle", link->base,
				  SOURCEMAP_MAX_SIZE / MIB);
	link->bytes = alloc_bytes((size_t)status.st_size + 1);
	link->size = file_read_some(fd, 0, link->bytes, (size_t)status.st_size);
	return true;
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
	if (!sourcemap_link_resolve(&link, url, script->name, error) ||
	    (!link.bytes && !read_file(maps->proc, &link, error)))
		return false;

	/* Even a map that proves useless takes time, which this bounds. */
	if (!charge(maps, link.size / 4, error))
		return false;

	struct sourcemap *map = sourcemap_create(link.bytes, link.size, link.base,
						 maps->keeps_sources ? KEPT_SOURCES : 0, error);

	if (map && charge(maps, sourcemap_footprint(map), error))
		script->map = map;
	else
		sourcemap_destroy(map);
	return script->map;
}

static void warn(struct v8_source_maps *maps, const char *script, const struct error *error)
{
	uint32_t count = intern_count(&maps->warned);

	if (count > MOST_WARNINGS || intern_add_string(&maps->warned, script) < count)
		return;
	if (count < MOST_WARNINGS)
		log_line("%s is shown as it runs, since %s", *script ? script : "a script",
			 error->message);
	else
		log_line("more of process %d's source maps cannot be used; --no-source-maps does "
			 "without them all",
			 maps->proc->pid);
}

void v8_source_maps_load(struct v8_source_maps *maps, struct v8_heap *heap,
			 const struct v8_object *object, struct v8_script *script)
{
	uint64_t url = v8_field(object, heap->layout->script_map_url);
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
