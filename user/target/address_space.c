#include "target/address_space.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "proc/files.h"

#define PIECE (4 * KIB)
#define MAX_PIECES 256

static void destroy(struct timeline_item *item)
{
	struct mapping *mapping = CONTAINER_OF(item, struct mapping, item);

	module_release(mapping->module);
	free(mapping->label);
	free(mapping);
}

void address_space_init(struct timeline *space)
{
	timeline_init(space, destroy);
}

/* Shared anonymous memory and memfds have paths too, which would tell the reader nothing. */
static bool is_named_file(const struct proc_mapping *raw)
{
	return raw->inode && raw->path[0] == '/' && !text_after(raw->path, "/memfd:") &&
	       !text_after(raw->path, "/dev/zero") && !text_after(raw->path, "/SYSV") &&
	       !text_after(raw->path, "/anon_hugepage");
}

static struct mapping *create(const struct proc_mapping *raw, struct proc *proc,
			      struct module_cache *modules)
{
	struct mapping *mapping = alloc_one(struct mapping);
	AUTO_FREE char *path = proc_plain_path(raw->path);
	bool is_vdso = !strcmp(path, "[vdso]");

	mapping->is_shared = raw->is_shared;
	mapping->inode = raw->inode;
	if (raw->inode || is_vdso)
		mapping->origin = raw->start - raw->offset;
	if (is_named_file(raw))
		mapping->label = alloc_printf("[%s]", text_basename(path));
	else
		mapping->label = alloc_string(is_vdso ? "[vdso]" : "[unknown]");

	/* A 32-bit process has a vDSO of another kind, and has it low. */
	if (is_vdso && raw->start > UINT32_MAX)
		mapping->module = module_open_vdso(modules);
	else if (raw->inode)
		mapping->module = module_open(modules, proc_open_mapped(proc, raw), path);
	return mapping;
}

/*
 * Whether the memory from `start` to `end` holds what it would if the module were mapped there,
 * with its first byte at `origin`. Of a long stretch, it compares pages from end to end, but not
 * all.
 */
static bool is_copy_of(struct module *module, uint64_t origin, struct proc *proc, uint64_t start,
		       uint64_t end)
{
	const struct elf_file *file = module->file;
	uint64_t pieces = (end - start) / PIECE, compared = MIN(pieces, MAX_PIECES);
	uint8_t theirs[PIECE], ours[PIECE];

	if (start < origin || end - origin > (uint64_t)file->status.st_size)
		return false;
	for (uint64_t i = 0; i < compared; i++) {
		uint64_t address = start + (i ? i * (pieces - 1) / (compared - 1) : 0) * PIECE;

		if (proc_read_memory(proc, address, theirs, PIECE) != PIECE ||
		    !file_read(file->fd, address - origin, ours, PIECE) ||
		    memcmp(theirs, ours, PIECE) != 0)
			return false;
	}
	return compared > 0;
}

/*
 * Gives `mapping`, from `start` to `end`, the module of `source`, if it lies where part of that
 * module belongs and holds that part's bytes. `source` may be empty.
 */
static bool adopt_module(struct mapping *mapping, uint64_t start, uint64_t end,
			 struct timeline_range source, struct proc *proc)
{
	const struct mapping *original = mapping_of(source);
	uint64_t middle = start + (end - start) / 2, bias;

	if (mapping->is_shared || !mapping_find_bias(original, source.start, source.end, &bias))
		return false;

	struct elf_extent part = elf_file_from_address(original->module->file, middle - bias);

	if (!part.size || !is_copy_of(original->module, middle - part.offset, proc, start, end))
		return false;
	mapping->origin = middle - part.offset;
	mapping->module = module_acquire(original->module);
	free(mapping->label);
	mapping->label = alloc_string(original->label);
	return true;
}

/* A copy of a file's code replaces part of that file's mapping, and so lies beside the rest. */
static void recognise_copy(const struct timeline *space, struct mapping *mapping,
			   const struct proc_mapping *raw, uint64_t time, struct proc *proc)
{
	const uint64_t places[] = { raw->start, raw->start - 1, raw->end };

	for (size_t i = 0; i < ARRAY_SIZE(places) && !mapping->module; i++)
		adopt_module(mapping, raw->start, raw->end,
			     timeline_find_past(space, places[i], time), proc);
}

/* /proc lists mappings by address, so a copy can be known before the rest of its file is. */
static void recognise_copy_below(struct timeline *space, const struct proc_mapping *raw,
				 uint64_t time, struct proc *proc, struct module_cache *modules)
{
	struct timeline_range below = timeline_find_past(space, raw->start - 1, time);

	if (!below.item || below.since != time || below.end != raw->start ||
	    mapping_of(below)->module)
		return;

	struct mapping *rest = create(raw, proc, modules), *copy = alloc_one(struct mapping);
	struct timeline_range source = { .start = raw->start,
					 .end = raw->end,
					 .item = &rest->item };

	copy->is_shared = mapping_of(below)->is_shared;
	copy->inode = mapping_of(below)->inode;
	if (adopt_module(copy, below.start, below.end, source, proc))
		timeline_add(space, below.start, below.end, time, &copy->item);
	else
		destroy(&copy->item);
	destroy(&rest->item);
}

static bool is_same(const struct mapping *a, const struct mapping *b)
{
	return a->origin == b->origin && a->inode == b->inode && a->module == b->module &&
	       a->is_shared == b->is_shared;
}

/* The kernel reports a mapping again whenever its protection changes. */
static bool is_in_place(const struct timeline *space, const struct mapping *mapping,
			const struct proc_mapping *raw, uint64_t time)
{
	struct timeline_range old = timeline_find_past(space, raw->start, time);

	if (!old.item || old.end < raw->end || !is_same(mapping_of(old), mapping))
		return false;
	for (EACH_RANGE(walk, space, raw->start, raw->end, time))
		if (walk.range.since > old.since)
			return false;
	return true;
}

bool address_space_has(const struct timeline *space, const struct proc_mapping *raw, uint64_t time)
{
	const struct mapping *known = mapping_of(timeline_find_past(space, raw->start, time));

	return known && known->inode == raw->inode && known->is_shared == raw->is_shared &&
	       (!raw->inode || known->origin == raw->start - raw->offset) &&
	       is_in_place(space, known, raw, time);
}

const struct mapping *address_space_add(struct timeline *space, const struct proc_mapping *raw,
					uint64_t time, struct proc *proc,
					struct module_cache *modules)
{
	if (is_named_file(raw) && !raw->is_shared)
		recognise_copy_below(space, raw, time, proc, modules);
	if (!raw->is_executable || raw->start >= raw->end)
		return NULL;

	struct mapping *mapping = create(raw, proc, modules);

	recognise_copy(space, mapping, raw, time, proc);
	if (is_in_place(space, mapping, raw, time))
		destroy(&mapping->item);
	else
		timeline_add(space, raw->start, raw->end, time, &mapping->item);
	return mapping_of(timeline_find_past(space, raw->start, time));
}

bool mapping_to_module(const struct mapping *mapping, uint64_t address, uint64_t *in_module)
{
	if (!mapping || !mapping->module)
		return false;

	struct elf_extent extent =
		elf_file_from_offset(mapping->module->file, address - mapping->origin);

	*in_module = extent.address;
	return extent.size > 0;
}

bool mapping_find_bias(const struct mapping *mapping, uint64_t start, uint64_t end, uint64_t *bias)
{
	if (!mapping || !mapping->module)
		return false;

	/* A mapping is whole pages, so it can reach beyond its segment at either end. */
	uint64_t code = mapping->origin + mapping->module->file->code.offset, in_module;
	uint64_t inside = code >= start && code < end && mapping->module->file->code.size
				  ? code
				  : start + (end - start) / 2;

	/* What is left of a mapping may be only the segment's last few bytes. */
	if (!mapping_to_module(mapping, inside, &in_module))
		inside = start;
	if (!mapping_to_module(mapping, inside, &in_module))
		return false;
	*bias = inside - in_module;
	return true;
}

bool address_space_find_variable(const struct timeline *space, const char *prefix, const char *name,
				 uint64_t *address)
{
	struct timeline_range newest = { 0 };
	uint64_t bias;
	GElf_Sym symbol;

	for (EACH_RANGE(walk, space, 0, UINT64_MAX, UINT64_MAX)) {
		const struct module *module = module_of(walk.range);

		if (module && text_after(text_basename(module->path), prefix) &&
		    (!newest.item || walk.range.since > newest.since))
			newest = walk.range;
	}

	const struct mapping *mapping = mapping_of(newest);

	if (!mapping_find_bias(mapping, newest.start, newest.end, &bias) ||
	    !elf_find_symbol(mapping->module->file, name, &symbol))
		return false;
	*address = symbol.st_value + bias;
	return true;
}
