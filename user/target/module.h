/*
 * An executable or library that some process has mapped.
 *
 * A module is shared by every process that maps the same file by the same mount, and lives while
 * any does. It lives a little longer for the next short-lived one, unless that would keep a mount
 * busy that nothing else is using. Its symbols and unwind tables are loaded when a
 * sample first needs them.
 */
#pragma once

#include "base/block_cache.h"
#include "base/idmap.h"
#include "cfi/table.h"
#include "elf/go_table.h"
#include "elf/needed.h"
#include "proc/proc.h"

/* A zeroed one is empty. */
struct module_cache {
	struct block_cache *blocks; /* optional */
	struct idmap by_file;
	struct idmap users; /* by mount, how many of its modules are in use */
	uint64_t serials;
	ARRAY(struct module *) unused; /* the longest unused first */
	uint64_t now;
};

/* What a higher layer has worked out about a module, and wants to go with it. */
struct module_note {
	void (*destroy)(struct module_note *note);
};

/* What a downloader has brought for a module. Either file may be NULL. */
struct module_download {
	struct elf_file *file;
	struct elf_file *supplement; /* of that file's DWARF */
	bool was_asked;
	bool is_pending;
};

struct module {
	unsigned references;
	uint64_t released; /* when it last became unused */
	uint64_t serial;   /* never reused */
	struct module_cache *cache;
	uint64_t key; /* in the cache */
	uint64_t mount;
	char *path;
	struct elf_file *file;
	struct block_source bytes; /* of that file, as it was when opened */
	struct elf_file *debug_file;
	struct elf_file *mini_debug_file;
	struct module_download download;
	/* These three are loaded when a name is first sought in them. */
	struct elf_symbols symbols; /* .symtab, from the file or its debug file; or .dynsym */
	struct elf_symbols mini_symbols;
	struct elf_symbols downloaded_symbols;
	struct go_table *go; /* or NULL */
	struct cfi_table eh_frame;
	struct cfi_table debug_frame;
	void *debug_frame_bytes;
	struct elf_lines *lines;
	struct elf_needed needed;
	struct module_note *note; /* or NULL */
	bool is_examined;	  /* for a VM */
	bool sought_debug_file;
	bool sought_mini_debug;
	bool sought_go;
	bool opened_lines;
	bool loaded_lines;
	bool loaded_debug_frame;
	bool warned_modified;
};

/* Every module must have been released. */
void module_cache_deinit(struct module_cache *cache);

/* Evicts the modules that have been unused for a while. */
void module_cache_advance(struct module_cache *cache, uint64_t now);

/* These return a new reference, or NULL if the file is not ELF. The first takes over `fd`. */
struct module *module_open(struct module_cache *cache, int fd, const char *path);
struct module *module_open_vdso(struct module_cache *cache);

/* Returns another reference. */
struct module *module_acquire(struct module *module);
void module_release(struct module *module);

/*
 * Addresses below are the file's own. `proc` is a process in whose root to seek debug files. They
 * are sought once, so it may be NULL after a call that found no name, or no lines.
 */

/* Returns NULL, or a name that the caller frees. */
char *module_function_name(struct module *module, struct proc *proc, uint64_t address);
const struct elf_symbol *module_find_function(struct module *module, struct proc *proc,
					      uint64_t address);
bool module_find_rule(struct module *module, struct proc *proc, uint64_t address,
		      struct cfi_rule *rule);

/* A native function, or a part of one. A zeroed one holds no address. */
struct code_extent {
	uint64_t start;
	uint64_t size;
};

static inline bool code_extent_holds(struct code_extent extent, uint64_t address)
{
	return address - extent.start < extent.size;
}

/* The function around the address, by .eh_frame, which needs no symbol. Empty if there is none. */
struct code_extent module_find_extent(struct module *module, uint64_t address);

/* Whether it has a whole symbol table, as far as has been looked. */
bool module_has_symtab(const struct module *module);

/* Returns whether the module has DWARF. If so, module_find_lines() may be called. */
bool module_open_lines(struct module *module, struct proc *proc);

/* As elf_lines_find(). One other thread may call it: it shares nothing with the rest. */
size_t module_find_lines(struct module *module, uint64_t address,
			 struct elf_line out[ELF_INLINES_MAX]);

/* The same from Go's table, for the loop's thread. Returns 0 if that has nothing there. */
size_t module_find_go_lines(struct module *module, uint64_t address,
			    struct elf_line out[ELF_INLINES_MAX]);

/* The rule that holds in most of the named function: after its prologue. */
bool module_find_body_rule(struct module *module, const char *function, struct cfi_rule *rule);

/* Returns how many bytes were read: fewer than `size` at the end of a segment. */
size_t module_read(struct module *module, uint64_t address, void *out, size_t size);
