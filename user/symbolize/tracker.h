/*
 * The processes under observation, kept up to date by the kernel's events.
 *
 * One pid can stand for several of them in turn, so they too are found by time. One that has
 * ended is kept until no sample can need it. In a wide scope, one is taken up at its first sample.
 */
#pragma once

#include "symbolize/ledger.h"
#include "symbolize/pace.h"

struct tracker_observer {
	/* Called at once, so that even a short-lived process is still there to be read. */
	void (*on_runtime)(struct tracker_observer *observer, struct process *process,
			   const struct runtime *runtime);
	/* `is_pid_free`: no later process with its pid and runtime is known. */
	void (*on_release)(struct tracker_observer *observer, struct process *process,
			   bool is_pid_free);
};

struct tracker {
	const struct clock *clock;
	const struct pace *pace;
	struct ledger ledger;		   /* in a wide scope */
	struct tracker_observer *observer; /* these two are optional */
	struct code_listener *listener;
	struct changes changes;
	struct block_cache blocks;
	struct module_cache modules;
	struct idmap newest; /* by pid */
	ARRAY(struct process *) processes;
	uint64_t serials;
	bool lost_events;
	bool said_lost_events;
	bool saw_jit_files;
};

void tracker_init(struct tracker *tracker, const struct clock *clock, const struct pace *pace);
void tracker_deinit(struct tracker *tracker);

/* Starts on a process that is already running. Events must be flowing before this. */
struct process *tracker_attach(struct tracker *tracker, pid_t pid, struct error *error);

/* Starts on a child of ours, whose samples are to count only once it has called exec(). */
struct process *tracker_expect_exec(struct tracker *tracker, pid_t pid, struct error *error);

/* Returns whether the event concerned a process of ours. */
bool tracker_apply(struct tracker *tracker, const struct event *event);

/* The steps by which events build a process, for those who replay them. */

struct process *tracker_add(struct tracker *tracker, const struct proc *proc, uint64_t born);
/* One that has already gone is taken to resemble `relative`. */
struct process *tracker_add_successor(struct tracker *tracker, const struct event *event,
				      const struct proc *relative);
struct process *tracker_add_fork(struct tracker *tracker, const struct event *event,
				 struct process *parent);
void tracker_add_mapping(struct tracker *tracker, struct process *process,
			 const struct proc_mapping *raw, uint64_t time);

/* As pace_serve(), for every process. */
uint64_t tracker_poll(struct tracker *tracker, uint64_t now, bool force);

/* Makes the next poll look for exits and for new dumps, however lately it has. */
void tracker_search(struct tracker *tracker);

/* Forgets what no sample from `horizon` on can need. */
void tracker_advance(struct tracker *tracker, uint64_t horizon);
