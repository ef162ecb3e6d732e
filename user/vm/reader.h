/*
 * A reader of one virtual machine's memory, which names the frames that no log describes.
 *
 * It never stops or changes its target, and trusts nothing that it reads there. What will have
 * changed by the time that it looks, its BPF header captures in a section of the sample.
 */
#pragma once

#include "target/source_file.h"
#include "unwind/unwind.h"

/* expand() has room for at least this many frames. */
#define VM_FRAMES_MAX 64
/* What the caches of all readers may hold, in all processes. */
#define VM_BYTES_MAX (256 * MIB)

struct vm_options {
	bool with_lines;
	bool with_code; /* someone will ask for the lines of whole pieces of code */
	bool without_source_maps;
};

/* What all attached readers share. */
struct vm_context {
	struct vm_options options;
	size_t attached;
	size_t bytes; /* in their caches */
	size_t source_map_bytes;
};

/* Whether a process whose caches hold `bytes` must give them up for the sake of the others. */
static inline bool vm_context_is_overdrawn(const struct vm_context *context, size_t bytes)
{
	return context->bytes > VM_BYTES_MAX && bytes * context->attached > VM_BYTES_MAX;
}

/* The machine code or bytecode that a frame is running. */
struct vm_code {
	uint64_t id; /* within one process, equal only for the same code */
	uint64_t address;
	uint32_t size;
	uint32_t offset; /* of the frame's instruction */
	bool is_bytecode;
	bool is_by_line;    /* it has one offset for each line of source, and no instructions */
	const void *source; /* the reader's own */
};

/* One call in the VM's language. */
struct vm_frame {
	uint64_t id;	    /* within one process, equal only for frames of one prefix and name */
	const char *prefix; /* these two together are in the form that the runtime logs */
	const char *name;   /* NULL if there is a call, but of what is unknown */
	const char *tier;   /* NULL for whichever that form shows; empty for none */
	const char *file;   /* NULL if unknown or not asked for */
	uint32_t line;
	bool hides_inlined; /* it may be in a call that was inlined there, but it is not known which
			     */
	const struct vm_code *code; /* if it has some of its own, apart from its expansion's */
};

/* What it points to lasts until the reader next observes a sample. */
struct vm_expansion {
	size_t count;
	size_t code_frames; /* how many of the frames run in `code`; 0 if that is unknown */
	struct vm_code code;
	struct vm_frame *frames; /* the innermost first */
	size_t room;		 /* in `frames`: enough to take the stack to its greatest depth */
	bool is_cut; /* callers are missing beyond these frames, so the stack ends here */
};

/* A reader embeds this in its state for one process. Whoever attaches it fills this in. */
struct vm {
	const struct vm_reader *reader;
	struct module *module; /* the file that the VM is in */
	uint64_t bias;	       /* what to add to that file's addresses */
};

/* A process in which a VM has just been mapped. The VM may not have started yet. */
struct vm_target {
	struct process *process;
	void *build;
	uint64_t bias;
	struct vm_context *context;
};

enum vm_presence {
	VM_ABSENT,
	VM_UNREADABLE, /* the error says why */
	VM_READABLE,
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

struct vm_reader {
	const struct runtime *runtime;

	/*
	 * Called once for each file that is mapped, whatever its name. If the VM is in it and can
	 * be read, `*build` gets what all the processes that run it will share.
	 */
	enum vm_presence (*examine)(const struct elf_file *file, void **build, struct error *error);
	void (*forget_build)(void *build);

	/*
	 * Also fills in what BPF is to capture, and may set the process's `rule_source`. Returns
	 * NULL, having told the user, if this process cannot be read after all.
	 */
	struct vm *(*attach)(const struct vm_target *target, struct capture_settings *capture);

	/* The sample has just left the ring. Reads what will not last, such as a new name. */
	void (*observe)(struct vm *vm, const struct sample *sample);

	/* The sample has been unwound, and expand() will now get each frame, from the leaf. */
	void (*begin)(struct vm *vm, const struct sample *sample,
		      const struct physical_stack *stack);

	/* Adds the language's frames to an empty `out`. Fails if the frame is not the VM's. */
	bool (*expand)(struct vm *vm, const struct physical_frame *frame, struct vm_expansion *out);

	/*
	 * Optional. The walk ended early, or expand() cut it. Adds to an empty `out` the language's
	 * frames that lie beyond, if it knows any. Only native frames are then missing.
	 */
	void (*expand_rest)(struct vm *vm, struct vm_expansion *out);

	/* Lists the lines of code that expand() has reported, in order of offset. */
	void (*list_lines)(struct vm *vm, const struct vm_code *code, vm_line_visitor *visitor,
			   void *context);

	/* Optional. Lists the files that sampled code was loaded from, which frames may not show.
	 */
	void (*list_files)(struct vm *vm, vm_file_visitor *visitor, void *context);

	/* Optional. Names the VM's own routine that such code calls, or returns NULL. */
	const char *(*name_callee)(struct vm *vm, const struct cached_pc *where);

	void (*detach)(struct vm *vm);
};
