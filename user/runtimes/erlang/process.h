/* The reader's state for one emulator. */
#pragma once

#include "runtimes/erlang/build.h"
#include "runtimes/erlang/code.h"
#include "unwind/rule_source.h"

enum erlang_cache_kind {
	CACHED_ATOM = 1,
	CACHED_MODULE,
};

struct erlang_process {
	struct vm vm;
	struct rule_source rules;
	struct erlang_build *build;
	/* The code that all modules share. It is empty until the survey has succeeded. */
	struct erlang_code routines;
	struct erlang_range loop; /* the scheduler's, among those */
	uint64_t exit;		  /* what the first function of every process returns to */
	uint64_t next_survey;
	uint64_t surveys;
	uint64_t late_failures; /* of those, once it was running generated code */
};

static inline struct erlang_process *erlang_process_of(struct vm *vm)
{
	return CONTAINER_OF(vm, struct erlang_process, vm);
}

/* Fills in the `merge`. */
void erlang_begin(struct vm *vm, const struct sample *sample, const struct physical_stack *stack);

/* Reads what erlang_begin() will need of the sample's modules. */
void erlang_read_ahead(struct erlang_process *erlang, const struct sample *sample);

extern const struct rule_source erlang_rule_source;
