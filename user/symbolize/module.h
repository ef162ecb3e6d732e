/*
 * An executable or library that some process has mapped.
 *
 * A module is shared by every process that maps the same file, and lives while any does, and a
 * little longer for the next short-lived one. Its symbols and unwind tables are loaded when a
 * sample first needs them.
 */
#pragma once

#include "base/block_cache.h"
#include "base/idmap.h"
#include "cfi/table.h"
#include "elf/lines.h"
#include "elf/symbols.h"
#include "proc/proc.h"

/* A zeroed one is empty. */
struct module_cache {
	struct block_cache *blocks; /* optional */
	struct idmap by_file;
	uint64_t serials;
	ARRAY(struct module *) unused; /* the longest unused first */
	uint64_t now;
};

struct module {
	unsigned references;
	uint64_t released; /* when it last became unused */
	uint64_t serial;   /* never reused */
	struct module_cache *cache;
	uint64_t key; /* in the cache */
	char *path;
	struct elf_file *file;
	struct block_source bytes; /* of that file, as it was when opened */
	struct elf_file *debug_file;
	struct elf_symbols symbols;
	struct cfi_table eh_frame;
	struct cfi_table debug_frame;
	void *debug_frame_bytes;
	struct elf_lines *lines;
	bool sought_debug_file;
	bool loaded_symbols;
	bool loaded_lines;
	bool loaded_debug_frame;
	bool said_modified;
};

/* Every module must have been released. */
void module_cache_deinit(struct module_cache *cache);

/* Evicts those that have been unused for a while. */
void module_cache_advance(struct module_cache *cache, uint64_t now);

/* These return a new reference, or NULL if the file is not ELF. The first takes over `fd`. */
struct module *module_open(struct module_cache *cache, int fd, const char *path);
struct module *module_open_vdso(struct module_cache *cache);
void module_release(struct module *module);

/* Addresses below are the file's own. `proc` is a process in whose root to seek debug files. */

/* Returns NULL, or a name that the caller frees. */
char *module_function_name(struct module *module, struct proc *proc, uint64_t address);
const struct elf_symbol *module_find_function(struct module *module, struct proc *proc,
					      uint64_t address);
bool module_find_rule(struct module *module, struct proc *proc, uint64_t address,
		      struct cfi_rule *rule);

/* As elf_lines_find(). */
size_t module_find_lines(struct module *module, struct proc *proc, uint64_t address,
			 struct elf_line out[ELF_INLINES_MAX]);

/* The rule that holds in most of the named function: after its prologue. */
bool module_find_body_rule(struct module *module, const char *function, struct cfi_rule *rule);

/* Returns how many bytes there were. */
size_t module_read(struct module *module, uint64_t address, void *out, size_t size);
