#include "record/descendants.h"

#include <unistd.h>

#include "base/log.h"
#include "proc/parents.h"

/* A pass finds at least one generation. Only a fork bomb stays ahead for longer. */
#define MOST_PASSES 64

struct search {
	struct sampler *sampler;
	struct tracker *tracker;
	struct idmap failed; /* by pid */
	struct error error;  /* the last failure's */
	size_t found;
};

static bool is_left_out(const struct sampler *sampler, pid_t pid, pid_t parent)
{
	return pid != getpid() && sampler_has_target(sampler, parent) &&
	       !sampler_has_target(sampler, pid);
}

static void attach(pid_t pid, pid_t parent, void *context)
{
	struct search *search = context;
	struct error error;

	if (!is_left_out(search->sampler, pid, parent) || idmap_get(&search->failed, (uint64_t)pid))
		return;
	if (tracker_attach(search->tracker, pid, &error) &&
	    sampler_add_target(search->sampler, pid, &error)) {
		search->found++;
	} else if (proc_find_parent(pid)) {
		idmap_set(&search->failed, (uint64_t)pid, search);
		search->error = error;
	}
}

size_t descendants_attach(struct pipeline *pipeline)
{
	struct search search = { .sampler = pipeline->sampler, .tracker = &pipeline->tracker };
	size_t before = SIZE_MAX;

	for (size_t pass = 0; pass < MOST_PASSES && search.found != before; pass++) {
		before = search.found;
		proc_visit_parents(attach, &search);
	}
	if (search.failed.count)
		log_line("%zu of the children, and theirs, are not sampled: %s",
			 search.failed.count, search.error.message);
	idmap_deinit(&search.failed);
	return search.found;
}

static void count_child(pid_t pid, pid_t parent, void *context)
{
	struct search *search = context;

	search->found += is_left_out(search->sampler, pid, parent);
}

size_t descendants_count_unsampled(const struct pipeline *pipeline)
{
	struct search search = { .sampler = pipeline->sampler };

	proc_visit_parents(count_child, &search);
	return search.found;
}
