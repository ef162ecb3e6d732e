/*
 * A reader of one virtual machine's memory, which names the frames that no log describes.
 *
 * It never stops or changes its target, and trusts nothing that it reads there. What will have
 * changed by the time that it looks, its BPF header captures in a section of the sample.
 *
 * A process has a reader for each VM in it. They are asked about each physical frame in turn.
 */
#pragma once

#include "target/source_file.h"
#include "unwind/unwind.h"
#include "vm/lock.h"
#include "vm/memory.h"
#include "vm/merge.h"
#include "vm/tasks.h"

struct vm_options {
	bool with_lines;
	bool with_code; /* someone will ask for the lines of whole pieces of code */
	bool without_source_maps;
	bool with_tasks;
};

/* What all readers share. */
struct vm_context {
	struct vm_options options;
	const struct clock *clock;
	uint64_t serials;   /* for the ids of code */
	uint64_t clearings; /* of caches that the frame cache may point into */
	size_t caches;
	size_t bytes; /* in those */
	size_t source_map_bytes;
};

/* What the processes that run one file with a VM in it share. A reader's own struct starts so. */
struct vm_build {
	struct module_note note; /* it lives as long as that module */
	struct vm_context *context;
	const struct runtime *runtime;
	struct vm_cache cache;
	ARRAY(struct vm *) vms;
};

/* One VM in one process. A reader's own struct starts with this. */
struct vm {
	const struct vm_reader *reader;
	struct vm *next; /* in its process */
	struct process *process;
	struct vm_context *context;
	struct vm_build *build;
	struct module *module; /* the file that the VM is in */
	uint64_t bias;	       /* what to add to that file's addresses */
	struct vm_memory memory;
	struct vm_cache cache;
	struct vm_codes codes;
	struct vm_merge merge;
	/* The reader sets these. */
	struct vm_capture capture; /* its tag and its layout */
	enum urgency urgency;	   /* of every sample */
	uint64_t restless_until;   /* it frees things quickly, so its samples must not wait */
	bool wants_clearing;
};

enum vm_presence {
	VM_ABSENT,
	VM_UNREADABLE, /* the error says why */
	VM_READABLE,
};

enum vm_answer {
	VM_NOT_MINE,
	VM_EXPANDED,
	VM_AS_BEFORE, /* the expansion in the frame's entry still holds */
};

/* It holds from its offset up to the next one. */
struct vm_line {
	uint32_t offset;
	uint32_t number; /* 0 for none */
	const char *file;
	const char *text; /* from the line's start; NULL if it is to be read from the disk */
	struct source_proof proof; /* for that file, besides its being older than the program */
};

typedef void vm_line_visitor(const struct vm_line *line, void *context);
typedef void vm_file_visitor(const char *path, void *context);

/* The sizes, examine(), attach() and begin() are required. */
struct vm_reader {
	size_t build_size;
	size_t size;
	uint64_t patience;    /* the longest that a sample with something new in it may wait */
	bool has_deep_stacks; /* whose bases are unknown, but which end at an untouched page */
	/* Called once for each file that is mapped, whatever its name, with a zeroed build. */
	enum vm_presence (*examine)(const struct elf_file *file, struct vm_build *build,
				    struct error *error);
	void (*deinit_build)(struct vm_build *build);
	/*
	 * The VM has just been mapped, and may not have started. It may set the process's
	 * `rule_source`. Fails, having told the user, if this process cannot be read after all.
	 */
	bool (*attach)(struct vm *vm);
	/* The process's cache is about to be emptied, for the last time if `is_ending`. */
	void (*clear)(struct vm *vm, bool is_ending);
	/* The sample has just left the ring. If it will wait, this reads what may not last. */
	void (*observe)(struct vm *vm, const struct sample *sample, bool will_wait);
	/* The sample has been unwound. A reader with no expand() fills in the `merge` now. */
	void (*begin)(struct vm *vm, const struct sample *sample,
		      const struct physical_stack *stack);
	/* Gets each frame from the leaf, and adds the language's frames to an empty `out`. */
	enum vm_answer (*expand)(struct vm *vm, const struct physical_frame *frame,
				 struct vm_expansion *out);
	/* Adds its suspended tasks to empty `tasks`. It may have had no sample lately. */
	enum vm_look (*list_tasks)(struct vm *vm, struct vm_tasks *tasks);
	/*
	 * These two follow the expansion of their sample. The first is for a thread that is asleep
	 * on `futex`, and fails unless that is for a lock of the VM's.
	 */
	bool (*find_lock)(struct vm *vm, const struct sample *sample, uint64_t futex,
			  struct vm_lock *lock);
	bool (*holds_lock)(struct vm *vm, const struct sample *sample,
			   const struct vm_lock_owner *owner);
	/* The thread still waits. Corrects `owner`, if a collector can move the lock. */
	void (*follow_lock)(struct vm *vm, struct vm_lock *lock);
	/* Lists the lines of code in order of offset. Fails if it is a function's own `code`. */
	bool (*list_lines)(struct vm *vm, struct vm_code *code, vm_line_visitor *visitor,
			   void *context);
	/* Lists the files that sampled code was loaded from, which frames may not show. */
	void (*list_files)(struct vm *vm, vm_file_visitor *visitor, void *context);
	/* Names the VM's own routine that such code calls, or returns NULL. */
	const char *(*name_callee)(struct vm *vm, const struct cached_pc *where);
	/* A function as the runtime would log it, for --raw-names; or NULL. The caller frees it. */
	char *(*logged_name)(const struct vm_function *function, const char *tier);
};

static inline bool vm_wants_lines(const struct vm *vm)
{
	return vm->context->options.with_lines || vm->context->options.with_code;
}

/* Reads into the cache. Returns NULL on failure. The caller bounds `size`. */
static inline void *vm_read_kept(struct vm *vm, uint64_t address, size_t size)
{
	void *copy = arena_take(&vm->cache.arena, size);

	return vm_read(&vm->memory, address, copy, size) ? copy : NULL;
}

/* For a sample that has not been unwound. Any word on its stack may be a return address. */
static inline void vm_visit_possible_pcs(struct vm *vm, const struct sample *sample,
					 void (*visit)(struct vm *vm, uint64_t address))
{
	const struct sample_section *stack = sample_section(sample, SECTION_STACK);
	const uint64_t *words = (const void *)stack->bytes;

	visit(vm, sample->registers[REG_PC]);
	for (size_t i = 0; i < stack->size / sizeof(*words); i++)
		visit(vm, words[i]);
}

static inline struct vm_code vm_code_make(struct vm *vm, enum vm_code_form form, uint64_t start,
					  uint32_t size)
{
	return (struct vm_code){ .reader = vm->reader,
				 .id = ++vm->context->serials,
				 .start = start,
				 .size = size,
				 .form = form };
}

/* What this reader last found at the address, unless other code has displaced it; or NULL. */
static inline struct vm_code *vm_cached_code(const struct vm *vm, const struct cached_pc *where)
{
	struct vm_code *code = where->entry->code;

	return code && code->reader == vm->reader && !code->is_displaced ? code : NULL;
}

/*
 * Drops what was learnt of any other code there. `code` may be NULL. A file's entry outlives the
 * process, so it takes only code that has no one address, which must be in the build's cache.
 */
static inline void cached_pc_set_code(const struct cached_pc *where, struct vm_code *code)
{
	struct cached_frame *entry = where->entry;

	if (entry->code == code)
		return;
	entry->code = entry->owner & OWNER_IS_FILE && code && code->start ? NULL : code;
	entry->expansion = NULL;
	entry->short_rule = 0;
}
