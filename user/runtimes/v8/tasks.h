/* The async functions that are suspended in each isolate, as chains of awaits. */
#pragma once

#include "runtimes/v8/pages.h"
#include "runtimes/v8/process.h"

/* The tasks of one isolate. */
struct v8_tasks {
	uint32_t tid;
	uint64_t root;
	uint64_t cgroup;
	uint64_t first_try; /* to learn the isolate */
	bool is_known;
	struct v8_isolate isolate;
	struct v8_pages pages;

	/* A look may take several tries, and the old generation is visited only once for them all.
	 */
	uint32_t look;
	uint32_t losses;    /* of pages, when it began */
	uint64_t began;	    /* 0 once it is done */
	uint64_t tried;	    /* last */
	uint64_t postponed; /* since then, for the next collection; or 0 */
	struct idmap marks; /* by generator, the position at which it awaits another */
};

/* The sample's thread runs an isolate. */
void v8_tasks_meet(struct v8_process *v8);
void v8_tasks_forget_all(struct v8_process *v8);

/* The reader's list_tasks(). */
enum vm_look v8_list_tasks(struct vm *vm, struct vm_tasks *out);
