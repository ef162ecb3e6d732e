#include "target/module.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "elf/debug_file.h"
#include "elf/demangle.h"
#include "elf/mini_debug.h"
#include "elf/vdso.h"
#include "proc/file_helper.h"
#include "proc/files.h"

#define VDSO_KEY 0
#define UNUSED_LIFE (5 * SECOND)
#define MAX_UNUSED 64

static void destroy(struct module *module)
{
	if (idmap_get(&module->cache->by_file, module->key) == module)
		idmap_remove(&module->cache->by_file, module->key);
	if (module->note)
		module->note->destroy(module->note);
	cfi_table_deinit(&module->eh_frame);
	cfi_table_deinit(&module->debug_frame);
	free(module->debug_frame_bytes);
	elf_symbols_deinit(&module->symbols);
	elf_symbols_deinit(&module->mini_symbols);
	elf_symbols_deinit(&module->downloaded_symbols);
	go_table_destroy(module->go);
	elf_lines_destroy(module->lines);
	elf_needed_deinit(&module->needed);
	elf_file_close(module->download.supplement);
	elf_file_close(module->download.file);
	elf_file_close(module->mini_debug_file);
	elf_file_close(module->debug_file);
	elf_file_close(module->file);
	free(module->path);
	free(module);
}

void module_cache_advance(struct module_cache *cache, uint64_t now)
{
	size_t kept = 0;

	cache->now = now;
	for (size_t i = 0; i < cache->unused.count; i++) {
		struct module *module = cache->unused.items[i];

		if (cache->unused.count - i > MAX_UNUSED || module->released + UNUSED_LIFE < now ||
		    !idmap_get(&cache->users, module->mount))
			destroy(module);
		else
			cache->unused.items[kept++] = module;
	}
	cache->unused.count = kept;
}

void module_cache_deinit(struct module_cache *cache)
{
	module_cache_advance(cache, UINT64_MAX);
	array_free(&cache->unused);
	idmap_deinit(&cache->by_file);
	idmap_deinit(&cache->users);
}

static void count_user(const struct module *module, int change)
{
	struct idmap *users = &module->cache->users;
	intptr_t count = (intptr_t)idmap_get(users, module->mount) + change;

	if (count)
		idmap_set(users, module->mount, (void *)count);
	else
		idmap_remove(users, module->mount);
}

struct module *module_acquire(struct module *module)
{
	struct module_cache *cache = module->cache;
	size_t i = 0;

	if (module->references++)
		return module;
	while (cache->unused.items[i] != module)
		i++;
	array_remove(&cache->unused, i, 1);
	count_user(module, 1);
	return module;
}

static uint64_t key_of(const struct stat *status, uint64_t mount)
{
	return status->st_ino ^ status->st_dev << 32 ^ mount << 44;
}

static bool is_intact(struct module *module)
{
	errno = 0;
	if (elf_file_is_intact(module->file))
		return true;
	/* The file helper has said so. */
	if (errno == ETIMEDOUT)
		return false;
	log_once(&module->warned_modified,
		 "%s was modified while in use, so its frames may be unnamed and end their stacks",
		 module->path);
	return false;
}

static bool read_file(const void *source, uint64_t offset, void *out, size_t size)
{
	struct module *module = (struct module *)source;
	bool is_whole = file_read(module->file->fd, offset, out, size);

	return is_intact(module) && is_whole;
}

static struct cfi_section section_at(const struct module *module, struct elf_extent extent)
{
	return (struct cfi_section){
		.read = block_source_read,
		.source = &module->bytes,
		.offset = extent.offset,
		.size = extent.size,
		.address = extent.address,
	};
}

static void locate_eh_frame(struct module *module)
{
	const struct elf_file *file = module->file;
	struct elf_extent frames = file->eh_frame;
	uint8_t head[12];
	struct cursor bytes = cursor_over(head, sizeof(head));
	uint64_t address;

	/* With its section headers stripped, a file still has the header that points here. */
	if (!frames.size && file->eh_frame_hdr.size &&
	    read_file(module, file->eh_frame_hdr.offset, head, sizeof(head)) &&
	    cfi_header_find_frames(&bytes, file->eh_frame_hdr.address, &address))
		frames = elf_file_from_address(file, address);
	module->eh_frame.frames = section_at(module, frames);
	module->eh_frame.header = section_at(module, file->eh_frame_hdr);
}

static struct module *create(struct module_cache *cache, uint64_t key, uint64_t mount, int fd,
			     const char *path)
{
	struct elf_file *file = elf_file_open(fd);

	if (!file)
		return NULL;

	struct module *module = alloc_one(struct module);

	module->references = 1;
	module->serial = ++cache->serials;
	module->cache = cache;
	module->key = key;
	module->mount = mount;
	module->path = alloc_string(path);
	module->file = file;
	module->bytes = block_source_of(cache->blocks, read_file, module);
	locate_eh_frame(module);
	idmap_set(&cache->by_file, key, module);
	count_user(module, 1);
	return module;
}

struct module *module_open(struct module_cache *cache, int fd, const char *path)
{
	AUTO_CLOSE int owned = fd;
	struct stat status;

	if (fd < 0 || !file_stat(fd, &status))
		return NULL;

	/* A served file's descriptor is a socket, so its device must stand for its mount. */
	uint64_t mount = file_is_served(fd) ? ~status.st_dev : file_mount_id(fd);
	struct module *module = idmap_get(&cache->by_file, key_of(&status, mount));

	if (!module || module->mount != mount || !file_is_same(&module->file->status, &status) ||
	    !file_is_unchanged(&module->file->status, &status))
		return create(cache, key_of(&status, mount), mount, take_fd(&owned), path);
	return module_acquire(module);
}

struct module *module_open_vdso(struct module_cache *cache)
{
	struct module *module = idmap_get(&cache->by_file, VDSO_KEY);

	return module ? module_acquire(module) : create(cache, VDSO_KEY, 0, vdso_open(), "[vdso]");
}

void module_release(struct module *module)
{
	if (!module || --module->references)
		return;
	count_user(module, -1);
	module->released = module->cache->now;
	*array_add(&module->cache->unused) = module;
}

/* A container seldom holds debug files, but its host may. */
static int open_debug_candidate(const char *path, void *proc)
{
	struct error error;
	int fd = proc_open_named(proc, path, 0, &error);

	if (fd >= 0 || !text_after(path, "/usr/lib/debug/.") || strstr(path, ".."))
		return fd;

	AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);

	return proc_open_handle(proc, handle, path, &error);
}

static const struct elf_file *debug_file_of(struct module *module, struct proc *proc)
{
	if (!module->sought_debug_file && proc)
		module->debug_file =
			elf_find_debug_file(module->file, module->path, open_debug_candidate, proc);
	module->sought_debug_file = true;
	return module->debug_file;
}

static const struct elf_symbol *find_go_function(struct module *module, uint64_t address)
{
	if (!module->sought_go && module->file->go_data.size && is_intact(module))
		module->go = go_table_create(module->file, &module->bytes);
	module->sought_go = true;
	return go_table_find(module->go, address);
}

static const struct elf_symbols *main_symbols(struct module *module, struct proc *proc)
{
	if (!module->symbols.file && is_intact(module)) {
		const struct elf_file *debug =
			module->file->symtab ? NULL : debug_file_of(module, proc);

		elf_symbols_load(&module->symbols, debug && debug->symtab ? debug : module->file);
	}
	return &module->symbols;
}

bool module_has_symtab(const struct module *module)
{
	return module->file->symtab || (module->debug_file && module->debug_file->symtab);
}

static const struct elf_symbols *mini_symbols(struct module *module)
{
	if (!module->sought_mini_debug && module->file->mini_debug.size &&
	    !module_has_symtab(module) && is_intact(module)) {
		module->sought_mini_debug = true;
		module->mini_debug_file = elf_open_mini_debug(module->file);
		if (module->mini_debug_file)
			elf_symbols_load(&module->mini_symbols, module->mini_debug_file);
		else
			log_line("%s gets no names from its .gnu_debugdata, which is corrupt or "
				 "over the limit of %zu MiB",
				 module->path, ELF_MINI_DEBUG_MAX / MIB);
	}
	return &module->mini_symbols;
}

static const struct elf_symbols *downloaded_symbols(struct module *module)
{
	if (!module->downloaded_symbols.file && module->download.file)
		elf_symbols_load(&module->downloaded_symbols, module->download.file);
	return &module->downloaded_symbols;
}

struct found_function {
	const struct elf_symbol *symbol; /* or NULL */
	const struct elf_symbols *table; /* NULL for Go's */
};

static bool find_in(const struct elf_symbols *table, uint64_t address, struct found_function *found)
{
	*found = (struct found_function){ elf_symbols_find(table, address), table };
	return found->symbol;
}

/* A download comes last, so that its coming changes no name that has been given. */
static struct found_function find_function(struct module *module, struct proc *proc,
					   uint64_t address)
{
	struct found_function found;

	if (find_in(main_symbols(module, proc), address, &found) ||
	    find_in(mini_symbols(module), address, &found))
		return found;
	found = (struct found_function){ find_go_function(module, address) };
	if (!found.symbol)
		find_in(downloaded_symbols(module), address, &found);
	return found;
}

const struct elf_symbol *module_find_function(struct module *module, struct proc *proc,
					      uint64_t address)
{
	return find_function(module, proc, address).symbol;
}

char *module_function_name(struct module *module, struct proc *proc, uint64_t address)
{
	struct found_function found = find_function(module, proc, address);

	if (!found.symbol)
		return NULL;
	if (!found.table)
		return go_table_name(module->go, found.symbol);

	AUTO_FREE char *name = elf_symbols_name(found.table, found.symbol);

	/* Go's linker adds this to tell a function from its wrapper. Go's own table does not. */
	if (name && module->file->go_data.size && text_ends_with(name, ".abi0"))
		*strrchr(name, '.') = '\0';
	return name ? demangle(name) : NULL;
}

static int open_downloaded_supplement(const char *path, void *module)
{
	const struct elf_file *file = ((struct module *)module)->download.supplement;

	(void)path;
	return file ? fcntl(file->fd, F_DUPFD_CLOEXEC, 0) : -1;
}

bool module_open_lines(struct module *module, struct proc *proc)
{
	const struct elf_file *downloaded = module->download.file;

	if (!module->opened_lines) {
		const struct elf_file *file =
			module->file->has_dwarf ? module->file : debug_file_of(module, proc);

		module->opened_lines = true;
		if (file && file->has_dwarf)
			module->lines =
				elf_lines_create(file, module->path, open_debug_candidate, proc);
	}
	if (!module->lines && downloaded && downloaded->has_dwarf && !module->download.is_pending)
		module->lines = elf_lines_create(downloaded, module->path,
						 open_downloaded_supplement, module);
	return module->lines;
}

size_t module_find_lines(struct module *module, uint64_t address,
			 struct elf_line out[ELF_INLINES_MAX])
{
	if (!module->loaded_lines && !elf_lines_load(module->lines))
		log_line("%s gets no lines: its DWARF is unreadable, is over the limit of %zu MiB, "
			 "or lacks its supplementary file",
			 module->path, ELF_DWARF_MAX / MIB);
	module->loaded_lines = true;
	return elf_lines_find(module->lines, address, out);
}

size_t module_find_go_lines(struct module *module, uint64_t address,
			    struct elf_line out[ELF_INLINES_MAX])
{
	const struct elf_symbol *function = find_go_function(module, address);

	return function ? go_table_lines(module->go, function, address, out) : 0;
}

static void load_debug_frame(struct module *module, struct proc *proc)
{
	const struct elf_file *file =
		module->file->debug_frame ? module->file : debug_file_of(module, proc);
	size_t size = 0;

	module->loaded_debug_frame = true;
	if (file && file->debug_frame)
		module->debug_frame_bytes = elf_file_load_section(file, file->debug_frame, &size);
	module->debug_frame.frames = (struct cfi_section){ .read = cfi_read_memory,
							   .source = module->debug_frame_bytes,
							   .size = size,
							   .is_debug_frame = true };
}

bool module_find_rule(struct module *module, struct proc *proc, uint64_t address,
		      struct cfi_rule *rule)
{
	if (!module->file->is_64_bit)
		return false;
	if (cfi_table_find(&module->eh_frame, address, rule))
		return true;

	/* Go's .debug_frame has the same sizes, but does not say where they are of no use. */
	const struct elf_symbol *function = find_go_function(module, address);

	if (function)
		return go_table_rule(module->go, function, address, rule);
	if (!module->loaded_debug_frame)
		load_debug_frame(module, proc);
	return cfi_table_find(&module->debug_frame, address, rule) && is_intact(module);
}

bool module_find_body_rule(struct module *module, const char *function, struct cfi_rule *rule)
{
	struct cfi_rule previous = { 0 };
	GElf_Sym symbol;

	if (!elf_find_symbol(module->file, function, &symbol))
		return false;
	/* Any one address may be in an epilogue, but hardly two running. */
	for (uint64_t i = 1; i < 8; i++) {
		if (!cfi_table_find(&module->eh_frame, symbol.st_value + symbol.st_size / 8 * i,
				    rule))
			return false;
		if (!memcmp(rule, &previous, sizeof(previous)))
			return true;
		previous = *rule;
	}
	return false;
}

size_t module_read(struct module *module, uint64_t address, void *out, size_t size)
{
	struct elf_extent extent = elf_file_from_address(module->file, address);

	size = MIN(size, extent.size);
	return block_source_read(&module->bytes, extent.offset, out, size) ? size : 0;
}

struct code_extent module_find_extent(struct module *module, uint64_t address)
{
	const struct cfi_fde *fde = &module->eh_frame.fde;
	struct cfi_rule rule;

	if (!cfi_table_find(&module->eh_frame, address, &rule))
		return (struct code_extent){ 0 };
	return (struct code_extent){ fde->start, fde->end - fde->start };
}
