/*
 * One program's run in one process: from its fork() or exec() to its exec() or exit.
 *
 * It answers what was at an address at a time. A forked child keeps a reference to its parent,
 * whose JIT code it has inherited: as of the fork, or for good where the memory is shared.
 */
#pragma once

#include "runtime/runtime.h"
#include "symbolize/address_space.h"
#include "symbolize/jit_files.h"

#define PROCESS_RUNNING UINT64_MAX

/* What the labeller last made of a process, and from what. */
struct process_labels {
	uint32_t frame;
	char *cgroup; /* or NULL */
	uint64_t serial;
	uint64_t cgroup_id;
	runtime_set runtimes;
	char name[16];
};

struct process;

/* Told of each JIT function that a process describes. */
struct code_listener {
	void (*on_code)(struct code_listener *listener, const struct process *process,
			const struct jit_code *code, uint64_t time);
};

struct process {
	unsigned references;
	uint64_t serial; /* never reused */
	struct proc proc;
	struct timeline space;
	struct jit_files jit;
	runtime_set runtimes;
	struct cfi_rule *jit_rule; /* what its runtime says of all its JIT frames; or NULL */
	struct switch_target target;
	struct code_listener *listener; /* optional */

	uint64_t born;		  /* 0 if that was before we came */
	uint64_t ended;		  /* or PROCESS_RUNNING */
	struct process *previous; /* with the same pid, while samples may still need it */

	struct process *parent;
	uint64_t forked;
	ARRAY(struct process *) children;

	size_t waiting; /* samples */
	uint64_t polled;
	uint64_t paid_until; /* its files have used up their share of our time until then */
	uint64_t next_check; /* for being alive */
	uint64_t taken_up;
	uint64_t sampled; /* last; or 0 */
	struct process_labels labels;
	bool lost_thread; /* so it may be gone altogether */
	bool is_launcher; /* our own fork, about to exec the command */
	bool said_32_bit;
};

/* What was at an address. Valid until the next poll or event. */
struct place {
	struct process *process;
	uint64_t address;
	uint64_t time;
	struct module *module; /* NULL unless it is in an ELF file */
	uint64_t module_address;
	struct mapping *mapping;     /* NULL if nothing executable is known there */
	const struct jit_code *code; /* NULL unless it is JIT code that we are sure of */
	struct process *describer;   /* who logged `code` */
	bool is_jit;
};

/* Takes over `proc`. Returns one reference. */
struct process *process_create(const struct proc *proc, const struct clock *clock, uint64_t serial,
			       uint64_t born);
void process_release(struct process *process);

/* Makes `parent`'s JIT code, as it was at `time`, the child's too. */
void process_inherit(struct process *child, struct process *parent, uint64_t time);

void process_add_mapping(struct process *process, const struct proc_mapping *mapping, uint64_t time,
			 struct module_cache *modules);

/* Takes note of a runtime, which lives in `module` if that is known. */
void process_add_runtime(struct process *process, const struct runtime *runtime,
			 struct module *module);

const struct switch_target *process_as_target(struct process *process);

/* Reads what the process and those it inherits from have logged, once for each `now`. */
void process_poll(struct process *process, uint64_t now);

/* Reads the last of what it logged. */
void process_end(struct process *process, uint64_t time);

enum jit_readiness process_readiness(const struct process *process, uint64_t time);

/* Whether what is at each address at `time` can change only by a change in some timeline. */
bool process_is_sure(const struct process *process, uint64_t time);

/* Forgets what was superseded before `horizon`. */
void process_advance(struct process *process, uint64_t horizon);

struct place process_locate(struct process *process, uint64_t address, uint64_t time);
