/*
 * The processes under observation, kept up to date by the kernel's events.
 *
 * One pid can stand for several of them in turn, so they too are found by time. One that has
 * ended is kept until no sample can need it. In a wide scope, one is taken up at its first sample.
 */
#pragma once

#include "target/event_log.h"
#include "target/poll_policy.h"

/* Any function may be NULL. */
struct tracker_observer {
	/* Called at once, so that even a short-lived process is still there to be read. */
	void (*on_runtime)(struct tracker_observer *observer, struct process *process,
			   const struct runtime *runtime);
	/* Called for each executable mapping of an ELF file, after on_runtime(). */
	void (*on_module)(struct tracker_observer *observer, struct process *process,
			  struct module *module, uint64_t bias);
	void (*on_release)(struct tracker_observer *observer, struct process *process);
};

struct tracker {
	const struct clock *clock;
	const struct poll_policy *policy;
	struct file_helper *file_helper; /* optional */
	struct event_log event_log;	 /* in a wide scope */
	ARRAY(struct tracker_observer *) observers;
	struct code_listener *listener; /* optional */
	struct changes changes;
	struct timeline_total code_total;
	struct block_cache blocks;
	struct module_cache modules;
	struct idmap newest; /* by pid */
	ARRAY(struct process *) processes;
	uint64_t serials;
	uint64_t recovery_paid_until; /* recovery has used up its share of our time until then */
	bool has_needed_check;	      /* about any process's mappings */
	bool warned_lost_events;
	bool saw_jit_files;
};

void tracker_init(struct tracker *tracker, const struct clock *clock,
		  const struct poll_policy *policy);
void tracker_deinit(struct tracker *tracker);

/* The observer must outlive the tracker. */
void tracker_add_observer(struct tracker *tracker, struct tracker_observer *observer);

/* Starts on a process that is already running. Events must be flowing before this. */
struct process *tracker_attach(struct tracker *tracker, pid_t pid, struct error *error);

/* Starts on a child of ours, whose samples are to count only once it has called exec(). */
struct process *tracker_expect_exec(struct tracker *tracker, pid_t pid, struct error *error);

/* Returns whether the event concerned a process of ours. */
bool tracker_apply(struct tracker *tracker, const struct event *event);

/* The steps by which events build a process, for those who replay them. */

struct process *tracker_add(struct tracker *tracker, const struct proc *proc, uint64_t born);
/* A process that has already gone is taken to resemble `relative`. */
struct process *tracker_add_successor(struct tracker *tracker, const struct event *event,
				      const struct proc *relative);
struct process *tracker_add_fork(struct tracker *tracker, const struct event *event,
				 struct process *parent);
void tracker_add_mapping(struct tracker *tracker, struct process *process,
			 const struct proc_mapping *raw, uint64_t time);

/* As poll_policy_serve(), for every process. */
uint64_t tracker_poll(struct tracker *tracker, uint64_t now, bool force);

/* Makes the next poll look for exits and for new dumps, however lately it has. */
void tracker_search(struct tracker *tracker);

/* The bytes of logs that waiting samples may need, and that have yet to be read. */
uint64_t tracker_backlog(const struct tracker *tracker);

/* Lets the next poll read for each process with waiting samples, whatever it has cost so far. */
void tracker_waive_shares(struct tracker *tracker);

/* Forgets what no sample from `horizon` on can need. */
void tracker_advance(struct tracker *tracker, uint64_t horizon);
