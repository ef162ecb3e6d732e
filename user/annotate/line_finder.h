/* A thread that looks addresses up in DWARF, which can take seconds. It answers in order. */
#pragma once

#include "base/worker.h"
#include "target/module.h"

struct line_answer {
	struct line_answer *next;
	struct module *module; /* which the texts belong to */
	uint64_t address;
	size_t question; /* the asker's own number */
	size_t count;
	struct elf_line *lines; /* the innermost first */
};

/* A zeroed one is idle. */
struct line_finder {
	struct worker worker;

	/* Under the lock. */
	struct line_answer *first;
	struct line_answer *last;
	struct line_answer *first_unanswered;
};

bool line_finder_start(struct line_finder *finder, struct error *error);
void line_finder_deinit(struct line_finder *finder);

/* module_open_lines() must have succeeded. The address is the module's own. */
void line_finder_ask(struct line_finder *finder, struct module *module, uint64_t address,
		     size_t question);

/* Takes out the next answer, waiting for it until `deadline`. Returns NULL if there is none. */
struct line_answer *line_finder_take(struct line_finder *finder, uint64_t deadline);
void line_answer_destroy(struct line_answer *answer);
