/* How many samples each function has, of its own and in all. output/viewer/data.js agrees. */
#pragma once

#include "profile/boxes.h"
#include "view/wait_kinds.h"

/* The samples of one function that wait in one way. */
struct wait_total {
	uint64_t samples;
	const char *holder; /* the commonest; or NULL */
	uint64_t by_holder;
};

struct function_totals {
	const struct box *box;
	uint64_t self;
	uint64_t total; /* recursion counts once */
	uint64_t base_self;
	uint64_t base_total;
	uint64_t native;	  /* of `self`, in code below it that is not the language's */
	uint64_t idle;		  /* of `self` */
	struct wait_total *waits; /* of `total`, by kind; NULL if it has none */
};

struct totals {
	ARRAY(struct function_totals) functions; /* those that have samples */
	struct arena arena;
	bool is_by_language;

	/* If it is by language: where all samples were. Waits count only in the first. */
	uint64_t outside; /* in no function of the language, in a process that has some */
	uint64_t collecting;
	uint64_t collecting_in_background;
	uint64_t compiling;
	uint64_t in_kernel;
	uint64_t in_stripped; /* a runtime's unnamed code, which may be collecting or compiling */
	const struct box *stripped; /* one such file */
};

/*
 * With `by_language`, in each process that runs a language, only its functions are counted, and a
 * sample is charged to the innermost. A wait is charged to the innermost of the application's, or
 * to a native function if it has no other. If no process does, `is_by_language` is left false.
 */
void totals_init(struct totals *totals, const struct profile *profile, const struct boxes *boxes,
		 bool by_language);
void totals_deinit(struct totals *totals);
