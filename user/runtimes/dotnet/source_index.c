#include "runtimes/dotnet/source_index.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "proc/files.h"
#include "runtimes/dotnet/debug_info.h"
#include "runtimes/dotnet/pdb.h"

/* For each process. */
#define MOST_EMBEDDED_BYTES (64 * MIB)
#define MOST_PDBS 512

struct dotnet_source_index {
	bool is_usable;
	struct dotnet_metadata pdb;
	char *name; /* for the user */
	/* It is read from one of these two. */
	int fd;
	struct stat status;
	uint8_t *inflated;
	uint32_t size;
};

static bool read_pdb(const void *source, uint64_t offset, void *out, size_t size)
{
	const struct dotnet_source_index *index = source;

	if (!index->inflated)
		return file_read(index->fd, offset, out, size);
	if (offset > index->size || size > index->size - offset)
		return false;
	memcpy(out, index->inflated + offset, size);
	return true;
}

static void complain(struct dotnet_process *dotnet, const char *name, const char *fault)
{
	if (!dotnet_is_readable(dotnet))
		return;

	enum log_turn turn = log_take_turn(&dotnet->build->unusable_pdbs, name);

	if (turn == LOG_THIS_ONE)
		log_line("%s %s, so it gives no lines; deploy the portable PDB that was built with "
			 "the assembly",
			 name, fault);
	else if (turn == LOG_THAT_THERE_ARE_MORE)
		log_line("more PDBs cannot be used, and are not listed");
}

static void judge(struct dotnet_process *dotnet, struct dotnet_source_index *index,
		  const struct dotnet_pdb_reference *reference)
{
	struct block_cache *cache = index->inflated ? NULL : &dotnet->build->blocks;
	enum dotnet_pdb_verdict verdict = dotnet_pdb_open(
		&index->pdb, block_source_of(cache, read_pdb, index), index->size, reference->id);

	index->is_usable = verdict == PDB_USABLE;
	if (!index->is_usable)
		complain(dotnet, index->name,
			 verdict == PDB_DAMAGED ? "is damaged" : "belongs to another build");
}

static void open_embedded(struct dotnet_process *dotnet, struct dotnet_source_index *index,
			  const struct dotnet_module *module, const char *assembly,
			  const struct dotnet_pdb_reference *reference)
{
	size_t room = MOST_EMBEDDED_BYTES - dotnet->embedded_bytes;

	index->name = alloc_printf("the PDB within %s", assembly);
	index->inflated =
		dotnet_pdb_inflate(&module->image.bytes, reference->embedded, room, &index->size);
	if (!index->inflated) {
		complain(dotnet, index->name,
			 index->size > room ? "would take those of its process past 64 MiB"
					    : "is damaged");
		return;
	}
	dotnet->embedded_bytes += index->size;
	judge(dotnet, index, reference);
}

/* An assembly that was bundled, or loaded from bytes, has the folder of the program. */
static char *find_folder(const struct proc *proc, uint64_t base)
{
	CLEANUP(proc_maps_close) struct proc_maps maps = proc_maps_open(proc);
	char *folder = NULL;

	for (struct proc_mapping mapping;
	     proc_maps_next(&maps, &mapping) && mapping.start <= base;) {
		if (mapping.path[0] != '/' || (folder && base >= mapping.end))
			continue;
		free(folder);
		folder = alloc_printf("%.*s", (int)(text_basename(mapping.path) - mapping.path),
				      mapping.path);
	}
	return folder;
}

/* The service cannot take the process's rights, and is then held to the rule for debug files. */
static void try_path(struct dotnet_process *dotnet, struct dotnet_source_index *index,
		     const char *path)
{
	struct proc *proc = &dotnet->vm.process->proc;
	struct error error;

	index->fd = proc_open_source(proc, -1, path, &error);
	if (index->fd < 0)
		index->fd = proc_open_named(proc, path, 0, &error);
	if (index->fd < 0 && (error.code == ENOENT || error.code == ENOTDIR))
		return;
	index->name = alloc_string(path);
	if (index->fd < 0)
		complain(dotnet, path, "is not a file that its process may read");
}

static void open_file(struct dotnet_process *dotnet, struct dotnet_source_index *index,
		      const struct dotnet_module *module,
		      const struct dotnet_pdb_reference *reference)
{
	AUTO_FREE char *folder = find_folder(&dotnet->vm.process->proc, module->image.base);
	/* It may have been built on Windows. */
	const char *name = text_basename(reference->path), *backslash = strrchr(name, '\\');
	AUTO_FREE char *beside =
		alloc_printf("%s%s", folder ?: "/", backslash ? backslash + 1 : name);
	const char *const paths[] = { beside, reference->path };

	for (size_t i = 0; i < ARRAY_SIZE(paths) && !index->name; i++)
		if (paths[i][0] == '/')
			try_path(dotnet, index, paths[i]);
	if (index->fd < 0 || !file_stat(index->fd, &index->status))
		return;
	index->size = (uint32_t)MIN(index->status.st_size, UINT32_MAX);
	judge(dotnet, index, reference);
	if (!index->is_usable)
		cleanup_fd(&index->fd);
}

static void open_index(struct dotnet_process *dotnet, struct dotnet_source_index *index,
		       const struct dotnet_module *module)
{
	struct dotnet_pdb_reference reference;
	char assembly[DOTNET_NAME_SIZE];

	if (!dotnet_module_assembly_name(module, assembly))
		return;
	if (dotnet->source_indexes.count == MOST_PDBS) {
		complain(dotnet, assembly, "is past the 512 assemblies whose PDBs are kept open");
		return;
	}
	if (dotnet_image_find_pdb(&module->image, &reference)) {
		if (reference.embedded.size)
			open_embedded(dotnet, index, module, assembly, &reference);
		else
			open_file(dotnet, index, module, &reference);
	}
	if (index->name)
		*array_add(&dotnet->source_indexes) = index;
	else if (!text_starts_with_any(assembly, dotnet->vm.build->runtime->libraries) &&
		 dotnet_is_readable(dotnet))
		log_once(&dotnet->build->warned_no_pdb,
			 "process %d: %s has no portable PDB, so its methods have no lines; put "
			 "the PDB beside it, or build it with <DebugType>embedded</DebugType>",
			 dotnet->vm.process->proc.pid, assembly);
}

static struct dotnet_source_index *find_index(struct dotnet_process *dotnet,
					      const struct dotnet_module *module)
{
	struct vm_cache *cache = &dotnet->vm.cache;
	struct dotnet_source_index *index =
		vm_cache_find(cache, CACHED_SOURCE_INDEX, module->id, sizeof(module->id));

	if (index)
		return index;
	index = vm_cache_add(cache, CACHED_SOURCE_INDEX, module->id, sizeof(module->id),
			     &(struct dotnet_source_index){ .fd = -1 }, sizeof(*index));
	open_index(dotnet, index, module);
	return index;
}

static const char *find_document(struct dotnet_process *dotnet,
				 const struct dotnet_source_index *index, uint32_t document)
{
	struct vm_cache *cache = &dotnet->vm.cache;
	const uint64_t key[] = { (uintptr_t)index, document };
	const char *known = vm_cache_find(cache, CACHED_DOCUMENT, key, sizeof(key));
	AUTO_FREE char *path = known ? NULL : dotnet_pdb_document(&index->pdb, document);

	return path ? vm_cache_add(cache, CACHED_DOCUMENT, key, sizeof(key), path, strlen(path) + 1)
		    : known;
}

static bool read_lines(struct dotnet_process *dotnet, const struct dotnet_source_index *index,
		       uint32_t method, struct dotnet_lines *lines)
{
	dotnet_points points = { 0 };
	bool is_sound = dotnet_pdb_read_points(&index->pdb, method, &points);

	for (size_t i = 0; is_sound && i < points.count; i++) {
		struct dotnet_point point = points.items[i];
		const char *file = find_document(dotnet, index, point.document);

		*array_add(&lines->sorted) = (struct dotnet_line){ point.offset, point.line, file };
		is_sound = file;
	}
	array_free(&points);
	return is_sound;
}

/* A deploy may have written another over it. */
static bool is_intact(const struct dotnet_source_index *index)
{
	struct stat status;

	return index->inflated ||
	       (file_stat(index->fd, &status) && file_is_unchanged(&status, &index->status));
}

struct dotnet_lines dotnet_lines_read(struct dotnet_process *dotnet,
				      const struct dotnet_module *module, uint32_t method)
{
	struct dotnet_source_index *index = module->image.base ? find_index(dotnet, module) : NULL;
	struct dotnet_lines lines = { 0 };

	if (!index || !index->is_usable)
		return lines;

	bool is_sound = read_lines(dotnet, index, method, &lines);

	index->is_usable = is_intact(index);
	if (!is_sound || !index->is_usable) {
		complain(dotnet, index->name,
			 index->is_usable ? "is damaged" : "has been replaced");
		array_free(&lines.sorted);
	}
	if (lines.sorted.count)
		vm_cache_keep(&dotnet->vm.cache, &lines.sorted);
	return lines;
}

struct dotnet_line dotnet_lines_find(const struct dotnet_lines *lines, uint32_t il)
{
	size_t before = COUNT_LEADING(lines->sorted.count, i, lines->sorted.items[i].il <= il);

	/* What the compiler puts before the first statement goes with that. */
	return lines->sorted.count && il != DOTNET_NO_IL ? lines->sorted.items[before - !!before]
							 : (struct dotnet_line){ 0 };
}

void dotnet_source_indexes_close(struct dotnet_process *dotnet)
{
	for (EACH_VALUE(index, &dotnet->source_indexes)) {
		cleanup_fd(&index->fd);
		free(index->inflated);
		free(index->name);
	}
	array_free(&dotnet->source_indexes);
	dotnet->embedded_bytes = 0;
}
