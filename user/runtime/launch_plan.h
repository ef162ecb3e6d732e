/*
 * The arguments and environment with which a command is to start.
 *
 * Whatever the command starts inherits its environment, and nearly everything that makes a runtime
 * log its code also changes how some version of it runs. So a launch asks for logs only under
 * --only-dumps. Which runtimes will turn up is unknown, so each then adds what it needs.
 */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "proc/user.h"

/* What one runtime did to the plan. */
struct launch_note {
	const struct runtime *runtime;
	char *addition; /* text that it put in the environment, or NULL */
	char *remark;	/* for the user, should the runtime turn up; or NULL */
};

struct launch_plan {
	ARRAY(char *) arguments; /* these two end with NULL */
	ARRAY(char *) environment;
	struct user user;
	bool asks_for_logs;
	char *scratch; /* with that: a directory that the command can write to, and that we remove
			*/
	int scratch_fd;
	ARRAY(struct launch_note) notes;
	struct arena strings;	       /* of the arguments, the environment and the notes */
	const struct runtime *current; /* the one that is adding to the plan */
};

void launch_plan_init(struct launch_plan *plan, char *const *arguments, struct user user);
void launch_plan_deinit(struct launch_plan *plan);

const char *launch_get(const struct launch_plan *plan, const char *variable);

/* Sets a variable, unless the user has. */
void launch_default(struct launch_plan *plan, const char *variable, const char *value);

/* Adds to a variable. `separator` goes between its old value, if any, and `text`. */
void launch_append(struct launch_plan *plan, const char *variable, const char *separator,
		   const char *text);

/* Adds an argument just after the program's name. */
void launch_insert_argument(struct launch_plan *plan, const char *argument);

__attribute__((format(printf, 2, 3))) void launch_remark(struct launch_plan *plan,
							 const char *format, ...);

/* Whether `text` is in an argument, or in `variable`. */
bool launch_mentions(const struct launch_plan *plan, const char *variable, const char *text);

/* Where the command's PATH has the program, or NULL. A name with a slash is its own path. */
char *launch_search_path(const struct launch_plan *plan, const char *name);

bool launch_write_file(const struct launch_plan *plan, const char *name, const void *data,
		       size_t size);
