/* Fitting the BPF program to a recording, and loading it. */
#pragma once

#include "sampler/perf.h"
#include "sampler/sample.h"

struct sampler_bpf;

enum sampler_mode {
	SAMPLE_RUNNING_THREADS,
	SAMPLE_ALL_THREADS,
	SAMPLE_WAITING_THREADS,
	SAMPLE_TASKS, /* running threads, and those that wait inside a task */
};

struct sampler_options {
	unsigned frequency;
	unsigned stack_bytes;
	unsigned max_depth;
	enum sampler_scope scope;
	enum sampler_mode mode;
	const char *cgroup; /* the path, for SCOPE_CGROUP */
	bool reads_vms;	    /* some processes may get capture settings for a VM */
	bool with_tasks;    /* running code gets its asynchronous callers */
};

/* The caller destroys `*opened`, even after a failure. */
bool sampler_load(struct sampler_bpf **opened, const struct sampler_options *options,
		  struct cpu_counts cpus, struct error *error);
