#include "control/leftover_choice.h"

#include "base/cleanup.h"
#include "base/macros.h"
#include "proc/strings.h"

#define AFTER_VARIABLE '\n'
#define AFTER_ARGUMENT ' '

/* Each of these two puts `end` after every string. The caller frees the text. */

static char *read_joined(const struct proc *proc, const char *file, char end)
{
	CLEANUP(proc_strings_deinit) struct proc_strings strings = proc_read_strings(proc, file);

	for (size_t i = 0; i < strings.size; i++)
		if (!strings.data[i])
			strings.data[i] = end;
	return alloc_printf("%.*s%.*s", (int)strings.size, strings.data, !!strings.size, &end);
}

static char *join(char *const *strings, char end)
{
	char *text = alloc_string("");

	for (; *strings; strings++) {
		AUTO_FREE char *start = text;

		text = alloc_printf("%s%s%c", start, *strings, end);
	}
	return text;
}

/* Once on each line, since a script can copy a variable. Returns whether `addition` was there. */
static bool erase(char *text, const char *addition)
{
	bool was_there = false;

	for (; (text = strstr(text, addition)); text = strchrnul(text, AFTER_VARIABLE)) {
		memset(text, ' ', strlen(addition));
		was_there = true;
	}
	return was_there;
}

static bool is_requested(const struct leftover *leftover, const char *text)
{
	for (const char *const *request = leftover->requests; *request; request++)
		if (strstr(text, *request))
			return true;
	return false;
}

static bool erase_additions(const struct launch_plan *plan, const struct runtime *runtime,
			    bool are_its, char *arguments, char *environment)
{
	bool was_there = false;

	for (EACH(note, &plan->notes))
		if (note->addition && (note->runtime == runtime) == are_its)
			was_there |= erase(environment, note->addition) ||
				     erase(arguments, note->addition);
	return was_there;
}

static leftover_set choose(const struct launch_plan *plan, const struct runtime *runtime,
			   char *arguments, char *environment)
{
	/* Its own come first, since another runtime's may be a part of one of them. */
	bool has_ours = erase_additions(plan, runtime, true, arguments, environment);
	leftover_set ours = 0;

	erase_additions(plan, runtime, false, arguments, environment);
	for (size_t i = 0; has_ours && i < ARRAY_SIZE(runtime->leftovers); i++)
		if (runtime->leftovers[i].prefix &&
		    !is_requested(&runtime->leftovers[i], arguments) &&
		    !is_requested(&runtime->leftovers[i], environment))
			ours |= 1U << i;
	return ours;
}

bool leftover_choose(const struct launch_plan *plan, const struct runtime *runtime,
		     const struct proc *proc, leftover_set *ours)
{
	/* Arguments both before and after show that it was not amid exec() or exit(). */
	AUTO_FREE char *before = read_joined(proc, "cmdline", AFTER_ARGUMENT);
	AUTO_FREE char *environment = read_joined(proc, "environ", AFTER_VARIABLE);
	AUTO_FREE char *arguments = read_joined(proc, "cmdline", AFTER_ARGUMENT);

	if (!*before || !*arguments)
		return false;
	*ours = choose(plan, runtime, arguments, environment);
	return *environment;
}

leftover_set leftover_choose_unseen(const struct launch_plan *plan, const struct runtime *runtime,
				    bool is_command)
{
	leftover_set ours = 0;

	if (is_command) {
		AUTO_FREE char *environment = join(plan->environment.items, AFTER_VARIABLE);
		AUTO_FREE char *arguments = join(plan->arguments.items, AFTER_ARGUMENT);

		return choose(plan, runtime, arguments, environment);
	}
	/* What is removed only when it holds nothing is no loss, whoever asked for it. */
	for (size_t i = 0; i < ARRAY_SIZE(runtime->leftovers); i++)
		if (runtime->leftovers[i].holds_nothing)
			ours |= 1U << i;
	return ours;
}
