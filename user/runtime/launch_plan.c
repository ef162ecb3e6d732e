#include "runtime/launch_plan.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/text.h"

static char **find_entry(const struct launch_plan *plan, const char *variable)
{
	char **entry = plan->environment.items;

	for (; *entry; entry++) {
		const char *rest = text_after(*entry, variable);

		if (rest && *rest == '=')
			break;
	}
	return entry;
}

const char *launch_get(const struct launch_plan *plan, const char *variable)
{
	const char *entry = *find_entry(plan, variable);

	return entry ? entry + strlen(variable) + 1 : NULL;
}

static void set(struct launch_plan *plan, const char *variable, const char *value)
{
	AUTO_FREE char *fresh = alloc_printf("%s=%s", variable, value);
	char **entry = find_entry(plan, variable);
	bool is_new = !*entry;

	*entry = arena_string(&plan->strings, fresh);
	if (is_new)
		*array_add(&plan->environment) = NULL;
}

/* sudo has put root's in their place. */
static void restore_identity(struct launch_plan *plan)
{
	const struct passwd *entry = plan->user.uid == (uid_t)-1 ? NULL : getpwuid(plan->user.uid);
	const char *home = launch_get(plan, "HOME");

	if (!entry)
		return;
	set(plan, "USER", entry->pw_name);
	set(plan, "LOGNAME", entry->pw_name);
	if (!home || !strcmp(home, "/root"))
		set(plan, "HOME", entry->pw_dir);
}

void launch_plan_init(struct launch_plan *plan, char *const *arguments, struct user user)
{
	*plan = (struct launch_plan){ .user = user, .scratch_fd = -1 };
	for (; *arguments; arguments++)
		*array_add(&plan->arguments) = arena_string(&plan->strings, *arguments);
	for (char **entry = environ; *entry; entry++)
		*array_add(&plan->environment) = arena_string(&plan->strings, *entry);
	*array_add(&plan->arguments) = NULL;
	*array_add(&plan->environment) = NULL;
	restore_identity(plan);
}

void launch_plan_deinit(struct launch_plan *plan)
{
	arena_deinit(&plan->strings);
	array_free(&plan->arguments);
	array_free(&plan->environment);
	array_free(&plan->notes);
	cleanup_fd(&plan->scratch_fd);
	free(plan->scratch);
}

static void note(struct launch_plan *plan, const char *addition, const char *remark)
{
	*array_add(&plan->notes) =
		(struct launch_note){ plan->current, arena_string(&plan->strings, addition),
				      arena_string(&plan->strings, remark) };
}

void launch_default(struct launch_plan *plan, const char *variable, const char *value)
{
	if (launch_get(plan, variable))
		return;
	set(plan, variable, value);
	note(plan, *find_entry(plan, variable), NULL);
}

void launch_append(struct launch_plan *plan, const char *variable, const char *separator,
		   const char *text)
{
	const char *old = launch_get(plan, variable);
	AUTO_FREE char *value =
		old && *old ? alloc_printf("%s%s%s", old, separator, text) : alloc_string(text);

	set(plan, variable, value);
	note(plan, text, NULL);
}

void launch_insert_argument(struct launch_plan *plan, const char *argument)
{
	size_t following = plan->arguments.count - 1;

	(void)array_add(&plan->arguments);
	memmove(plan->arguments.items + 2, plan->arguments.items + 1, following * sizeof(char *));
	plan->arguments.items[1] = arena_string(&plan->strings, argument);
	note(plan, argument, NULL);
}

void launch_remark(struct launch_plan *plan, const char *format, ...)
{
	char remark[512];
	va_list args;

	va_start(args, format);
	vsnprintf(remark, sizeof(remark), format, args);
	va_end(args);
	note(plan, NULL, remark);
}

bool launch_mentions(const struct launch_plan *plan, const char *variable, const char *text)
{
	const char *value = launch_get(plan, variable);

	for (char **argument = plan->arguments.items; *argument; argument++)
		if (strstr(*argument, text))
			return true;
	return value && strstr(value, text);
}

char *launch_search_path(const struct launch_plan *plan, const char *name)
{
	const char *path = launch_get(plan, "PATH");

	if (strchr(name, '/'))
		return alloc_string(name);
	for (path = path ? path : "/bin:/usr/bin"; *path; path += *path == ':') {
		int length = (int)strcspn(path, ":");
		char *candidate = alloc_printf("%.*s/%s", length, path, name);

		if (length && !access(candidate, X_OK))
			return candidate;
		free(candidate);
		path += length;
	}
	return NULL;
}

bool launch_write_file(const struct launch_plan *plan, const char *name, const void *data,
		       size_t size)
{
	AUTO_CLOSE int fd =
		openat(plan->scratch_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

	return fd >= 0 && !fchmod(fd, 0644) && write(fd, data, size) == (ssize_t)size;
}
