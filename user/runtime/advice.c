#include "runtime/advice.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "proc/files.h"
#include "proc/invocation.h"

#define UNDESCRIBED "is not describing its code, so its functions will be unnamed; "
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

static char *advise(const struct runtime *runtime, const struct invocation *invocation,
		    bool with_command)
{
	char *advice = NULL;
	size_t size;
	FILE *out = open_memstream(&advice, &size);

	if (!out)
		alloc_fail();
	fprintf(out, "%s " UNDESCRIBED, runtime->name);
	if (runtime->restart.needs)
		fprintf(out, "given %s, ", runtime->restart.needs);
	(with_command ? put_command : put_setting)(out, &runtime->restart, invocation);
	fclose(out);
	return advice;
}

/* Whether the process's build of the runtime is seen to be unable to log its code. */
static bool lacks_sign(const struct runtime *runtime, struct proc *proc, const char *sign)
{
	CLEANUP(proc_maps_close) struct proc_maps maps = proc_maps_open(proc);
	bool has_file = false;

	for (struct proc_mapping mapping; proc_maps_next(&maps, &mapping);) {
		if (!mapping.is_executable ||
		    runtime_detect_file(mapping.path) != runtime_as_set(runtime))
			continue;

		AUTO_CLOSE int fd = proc_open_mapped(proc, &mapping);

		if (fd < 0 || file_find(fd, 0, sign, strlen(sign)))
			return false;
		has_file = true;
	}
	return has_file;
}

/* Returns NULL if no upgrade is needed. */
static char *advise_upgrade(const struct runtime *runtime, struct proc *proc)
{
	if (!runtime->restart.sign || !lacks_sign(runtime, proc, runtime->restart.sign))
		return NULL;
	return alloc_printf("this build of %s cannot describe its code, so its functions can never "
			    "be named; use %s",
			    runtime->name, runtime->restart.upgrade ?: runtime->restart.needs);
}

char *runtime_restart_advice(const struct runtime *runtime, struct proc *proc)
{
	const struct late_switch *method = runtime->late_switch;
	char *upgrade = advise_upgrade(runtime, proc);
	struct error error;

	if (upgrade)
		return upgrade;
	if (runtime->advice)
		return alloc_string(runtime->advice);
	if (method && method->is_safe && !method->is_safe(proc, false, &error))
		return alloc_printf("%s cannot be switched on: %s", runtime->name, error.message);
	if (method)
		return alloc_printf("%s " UNDESCRIBED
				    "add --enable, which switches that on through %s",
				    runtime->name, method->method);

	CLEANUP(invocation_deinit) struct invocation invocation;

	invocation_init(&invocation, proc);

	char *advice = advise(runtime, &invocation, invocation.is_repeatable);

	if (is_printable(advice))
		return advice;
	free(advice);
	return advise(runtime, &invocation, false);
}

char *runtime_launch_advice(const struct runtime *runtime, struct proc *proc)
{
	const char *needs = runtime->restart.needs;

	if (!runtime->prepare_launch)
		return runtime_restart_advice(runtime, proc);
	return advise_upgrade(runtime, proc)
		       ?: alloc_printf("%s " UNDESCRIBED "%s%s%sadd --only-dumps, which gives it "
				       "flags that may change how it runs",
				       runtime->name, needs ? "given " : "", needs ?: "",
				       needs ? ", " : "");
}
