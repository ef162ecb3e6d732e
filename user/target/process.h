/*
 * One program's run in one process: from its fork() or exec() to its exec() or exit.
 *
 * It holds the mappings and the JIT code over time. A forked child keeps a reference to its parent,
 * whose JIT code it has inherited: as of the fork, or for good where the memory is shared.
 */
#pragma once

#include "runtime/runtime.h"
#include "sampler/sample.h"
#include "target/address_space.h"
#include "target/jit_files.h"

#define PROCESS_RUNNING UINT64_MAX
#define NO_CHECK_DUE UINT64_MAX

struct process;

/* Told of each JIT function that a process describes. */
struct code_listener {
	void (*on_code)(struct code_listener *listener, const struct process *process,
			const struct jit_code *code, uint64_t time);
};

/* Who inherits JIT code from whom. */
struct process_family {
	struct process *parent;
	uint64_t forked;
	ARRAY(struct process *) children;
};

/* What the poll policy goes by. */
struct poll_state {
	size_t waiting_samples;
	uint64_t held_since; /* no sample that waits for a backlog is older; or 0 */
	uint64_t sampled;    /* last; or 0 */
	uint64_t polled;     /* last; or 0 */
	uint64_t taken_up;
	uint64_t paid_until; /* its files have used up their share of our time until then */
	uint64_t next_check; /* for being alive */
	bool warned_backlog;
	bool lost_thread; /* so it may be gone altogether */
};

/* Lost events, or munmap(), may have changed a process's mappings. See recovery.h. */
struct mapping_check {
	uint64_t since;	   /* or NO_CHECK_DUE */
	size_t additions;  /* of mappings, since the last check */
	bool has_lost;	   /* events */
	bool is_forgotten; /* the mappings, since a sample could not wait */
};

/* Addresses that held one file's code and nothing else, when that was learnt. */
struct file_range {
	uint64_t start;
	uint64_t size;
	uint64_t origin; /* as its mapping's */
	uint64_t module; /* its serial */
	uint64_t learnt;
};

/* The layers above keep what they know of a process in tables of their own, by its serial. */
struct process {
	uint64_t serial; /* never reused */
	struct proc proc;
	uint64_t born;		  /* 0 if that was before we came */
	uint64_t ended;		  /* or PROCESS_RUNNING */
	struct process *previous; /* with the same pid, while samples may still need it */
	unsigned references;
	bool is_launcher;	 /* our own fork, about to exec the command */
	bool has_generated_code; /* executable memory that no ELF file accounts for */
	bool has_successor;	 /* with its pid and runtime. This is set as it is released */
	bool warned_32_bit;

	struct timeline space;
	struct file_range file_ranges[12]; /* those that samples have been in */
	struct mapping_check check;
	struct jit_files jit;
	struct code_listener *listener; /* optional */
	runtime_set runtimes;
	runtime_set read_runtimes;	 /* a VM reader names their code, with no log */
	struct vm *vms;			 /* the first of those readers; or NULL */
	struct rule_source *rule_source; /* one reader's, for its generated code; or NULL */
	struct cfi_rule *jit_rule;	 /* what its runtime says of all its JIT frames; or NULL */
	int64_t go_slot;		 /* as in its capture settings */
	uint32_t patience;		 /* the same */
	uint64_t locks[CAPTURE_LOCKS];	 /* the same */
	uint8_t capture_version;	 /* the same */
	uint32_t captures;		 /* a hash of what its readers last asked BPF for */
	bool has_taught_program;	 /* to BPF, with its readers */
	bool has_own_convention;	 /* its files hold code that does not call as C does */
	bool calls_from_frames; /* its generated code has a frame record whenever it calls */

	struct process_family family;
	struct poll_state poll;
};

/* Takes over `proc`. Returns one reference. */
struct process *process_create(const struct proc *proc, const struct clock *clock, uint64_t serial,
			       uint64_t born);
void process_release(struct process *process);

static inline bool process_needs_check(const struct process *process, uint64_t time)
{
	return process->check.since <= time;
}

/* Makes `parent`'s JIT code, as it was at `time`, the child's too. */
void process_inherit(struct process *child, struct process *parent, uint64_t time);

/* As address_space_add(). */
const struct mapping *process_add_mapping(struct process *process,
					  const struct proc_mapping *mapping, uint64_t time,
					  struct module_cache *modules);

/* Takes note of a runtime, which lives in `module` if that is known. */
void process_add_runtime(struct process *process, const struct runtime *runtime,
			 struct module *module);

struct switch_target process_as_target(struct process *process);

/* Whether it, or a process that it inherits from, has a dump or a map. */
bool process_has_log(const struct process *process);

/* Reads what the process and those it inherits from have logged, once for each `now`. */
void process_poll(struct process *process, uint64_t now);

/* Marks the process as ended, and reads the last of what it logged. */
void process_end(struct process *process, uint64_t time);

/* How far its logs can be trusted to describe the code that ran at `time`. */
enum jit_readiness process_readiness(const struct process *process, uint64_t time);

/* As jit_files_backlog(), for it and for those that it inherits from. */
uint64_t process_backlog(const struct process *process, uint64_t time);

/* Whether what is at each address at `time` can change only by a change in some timeline. */
bool process_is_sure(const struct process *process, uint64_t time);

/* Forgets what was superseded before `horizon`, unless a held sample may need it. */
void process_advance(struct process *process, uint64_t horizon);
