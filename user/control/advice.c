#include "control/advice.h"

#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "proc/invocation.h"

#define UNDESCRIBED "is not describing its code, so its functions will be unnamed; "
#define UNABLE "this build of %s cannot describe its code, "
#define SHELL_SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%"
/* Well within what a message can hold. */
#define LONGEST_COMMAND 2000

static void put_word(FILE *out, const char *word)
{
	if (*word && !word[strspn(word, SHELL_SAFE)]) {
		fputs(word, out);
		return;
	}
	putc('\'', out);
	for (; *word; word++)
		fprintf(out, *word == '\'' ? "%c\\''" : "%c", *word);
	putc('\'', out);
}

/* Whether it will come out of a message as it went in. */
static bool is_printable(const char *text)
{
	AUTO_FREE char *clean = text_clean(text);

	return strlen(text) <= LONGEST_COMMAND && !strcmp(clean, text);
}

/* The variable's old value may be a secret, such as Erlang's cookie, so the shell supplies it. */
static void put_assignment(FILE *out, const struct runtime_restart *restart,
			   const struct invocation *invocation)
{
	const char *old = proc_strings_get(&invocation->environment, restart->variable);

	fprintf(out, "%s=", restart->variable);
	if (restart->separator && old && *old)
		fprintf(out, "\"$%s%s%s\"", restart->variable, restart->separator, restart->value);
	else
		put_word(out, restart->value);
}

static void put_command(FILE *out, const struct runtime_restart *restart,
			const struct invocation *invocation)
{
	const char *word = proc_strings_next(&invocation->arguments, NULL);

	fputs("restart it as: cd ", out);
	put_word(out, invocation->directory);
	fputs(" && ", out);
	if (restart->variable) {
		put_assignment(out, restart, invocation);
		putc(' ', out);
	}
	put_word(out, word);
	if (!restart->variable)
		fprintf(out, " %s", restart->value);
	while ((word = proc_strings_next(&invocation->arguments, word))) {
		putc(' ', out);
		put_word(out, word);
	}
}

static void put_setting(FILE *out, const struct runtime_restart *restart,
			const struct invocation *invocation)
{
	fprintf(out, "restart it in the usual way, with this in its %s: ",
		restart->variable ? "environment" : "options");
	if (restart->variable)
		put_assignment(out, restart, invocation);
	else
		fputs(restart->value, out);
}

enum ability {
	ABILITY_UNKNOWN,
	ABILITY_NONE,
	ABILITY_SEEN,
};

/* What the files of a runtime in one process show. They are still open once it has ended. */
struct survey {
	enum ability to_log;
	bool is_readable;
};

static enum ability find_ability(const struct runtime_restart *restart, const struct elf_file *file)
{
	if (restart->sign)
		return file_find(file->fd, 0, restart->sign, strlen(restart->sign)) ? ABILITY_SEEN
										    : ABILITY_NONE;
	return restart->is_too_old && restart->is_too_old(file) ? ABILITY_NONE : ABILITY_UNKNOWN;
}

/* A program may only start the library that the runtime is in, so one able file is enough. */
static struct survey survey_files(const struct runtime *runtime, const struct process *process)
{
	struct survey survey = { ABILITY_UNKNOWN };

	for (EACH_RANGE(walk, &process->space, 0, UINT64_MAX, UINT64_MAX)) {
		const struct module *module = module_of(walk.range);

		if (!module ||
		    !(runtime_detect_module(module->path, module->file) & runtime_as_set(runtime)))
			continue;
		survey.is_readable |= module->note != NULL;
		survey.to_log = find_ability(&runtime->restart, module->file);
		if (survey.to_log != ABILITY_NONE)
			break;
	}
	return survey;
}

/* Returns NULL if it may be able to log. */
static char *advise_on_build(const struct runtime *runtime, struct survey survey,
			     bool has_only_dumps)
{
	const struct runtime_restart *restart = &runtime->restart;
	const char *upgrade = restart->upgrade ?: restart->needs;

	if (survey.to_log != ABILITY_NONE)
		return NULL;
	/* The message on why it was not read has had the cure. */
	if (survey.is_readable)
		return alloc_printf(UNABLE "and its memory was not read, so its functions will be "
					   "unnamed",
				    runtime->name);
	if (has_only_dumps && runtime->reader && restart->upgrade)
		return alloc_printf(UNABLE "so its functions will be unnamed; given %s, leave out "
					   "--only-dumps",
				    runtime->name, upgrade);
	return alloc_printf(UNABLE "so its functions can never be named; use %s", runtime->name,
			    upgrade);
}

/* The start of a message, which the cure is to follow. */
static char *describe_lack(const struct runtime *runtime, struct survey survey)
{
	if (!runtime->restart.needs || survey.to_log == ABILITY_SEEN)
		return alloc_printf("%s " UNDESCRIBED, runtime->name);
	return alloc_printf("%s " UNDESCRIBED "given %s, ", runtime->name, runtime->restart.needs);
}

static char *advise(const char *lack, const struct runtime_restart *restart,
		    const struct invocation *invocation, bool with_command)
{
	char *advice = NULL;
	size_t size;
	FILE *out = open_memstream(&advice, &size);

	if (!out)
		alloc_fail();
	fputs(lack, out);
	(with_command ? put_command : put_setting)(out, restart, invocation);
	fclose(out);
	return advice;
}

static bool is_embedded(const struct runtime *runtime, const struct proc *proc)
{
	char program[NAME_MAX + 1];

	return proc_program_name(proc, program, sizeof(program)) &&
	       runtime_detect_file(program) != runtime_as_set(runtime);
}

static char *advise_restart(const struct runtime *runtime, struct proc *proc, struct survey survey,
			    bool may_give_command)
{
	AUTO_FREE char *lack = describe_lack(runtime, survey);

	if (runtime->restart.when_embedded && is_embedded(runtime, proc))
		return alloc_printf("%s%s", lack, runtime->restart.when_embedded);

	CLEANUP(invocation_deinit) struct invocation invocation;

	invocation_init(&invocation, proc);

	char *advice = advise(lack, &runtime->restart, &invocation,
			      may_give_command && invocation.is_repeatable);

	if (is_printable(advice))
		return advice;
	free(advice);
	return advise(lack, &runtime->restart, &invocation, false);
}

char *advice_to_restart(const struct runtime *runtime, struct process *process, bool has_only_dumps)
{
	const struct late_switch *method = runtime->late_switch;
	struct survey survey = survey_files(runtime, process);
	struct error error;

	if (runtime->advice)
		return alloc_string(runtime->advice);
	if (method && method->is_safe && !method->is_safe(&process->proc, false, &error))
		return alloc_printf("%s cannot be switched on: %s", runtime->name, error.message);
	if (method)
		return alloc_printf("%s " UNDESCRIBED
				    "add --enable, which switches that on through %s",
				    runtime->name, method->method);
	return advise_on_build(runtime, survey, has_only_dumps)
		       ?: advise_restart(runtime, &process->proc, survey, true);
}

char *advice_to_launch_again(const struct runtime *runtime, struct process *process,
			     bool is_command)
{
	const char *variable = runtime->restart.variable;
	struct survey survey = survey_files(runtime, process);

	if (survey.to_log == ABILITY_NONE)
		return advise_on_build(runtime, survey, false);
	if (runtime->restart.is_for_command_only && !is_command)
		return advise_restart(runtime, &process->proc, survey, false);

	AUTO_FREE char *lack = describe_lack(runtime, survey);

	return alloc_printf("%sadd --only-dumps, which %s%s and may change how it runs", lack,
			    variable ? "sets " : "gives it flags", variable ?: "");
}

char *advice_after_asking(const struct runtime *runtime, struct process *process)
{
	return advise_on_build(runtime, survey_files(runtime, process), true);
}
