#include "proc/invocation.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define MOST_VARIABLES 1000

/* What differs between two terminals of one user, and between two commands in one. */
static const char *const session_variables[] = {
	"_=*",	       "SHLVL=*", "PWD=*",	   "OLDPWD=*",	       "TERM*",
	"COLORTERM=*", "TMUX*",	  "STY=*",	   "WINDOW*",	       "GPG_TTY=*",
	"SSH_*",       "SUDO_*",  "XDG_SESSION_*", "GNOME_TERMINAL_*", NULL,
};

static bool has_string(const struct proc_strings *strings, const char *wanted)
{
	for (const char *entry = NULL; (entry = proc_strings_next(strings, entry));)
		if (!strcmp(entry, wanted))
			return true;
	return false;
}

static bool is_running(const struct proc *proc, const char *program)
{
	char name[NAME_MAX + 1];

	return proc_program_name(proc, name, sizeof(name)) && !strcmp(name, program);
}

/* sudo clears our environment, but still has the user's. */
static bool has_only_users_variables(const struct proc_strings *environment)
{
	CLEANUP(proc_close) struct proc parent, self;
	bool is_under_sudo = proc_open(&parent, getppid(), NULL) && is_running(&parent, "sudo");

	proc_open(&self, getpid(), NULL);

	CLEANUP(proc_strings_deinit)
	struct proc_strings users = proc_read_strings(is_under_sudo ? &parent : &self, "environ");
	size_t checked = 0;

	for (const char *entry = NULL; (entry = proc_strings_next(environment, entry));)
		if (++checked > MOST_VARIABLES ||
		    (!text_matches_any(entry, session_variables) && !has_string(&users, entry)))
			return false;
	return environment->is_exact;
}

static bool has_our_link(const struct proc *proc, const char *link)
{
	AUTO_FREE char *path = alloc_printf("/proc/self/%s", link);
	char theirs[64] = "", ours[64] = "";

	return readlinkat(proc->directory, link, theirs, sizeof(theirs) - 1) > 0 &&
	       readlink(path, ours, sizeof(ours) - 1) > 0 && !strcmp(theirs, ours);
}

static bool has_users_surroundings(const struct proc *proc)
{
	uid_t user = user_behind_sudo().uid;

	return proc->rights.user.uid == (user == (uid_t)-1 ? getuid() : user) &&
	       has_our_link(proc, "root") && has_our_link(proc, "ns/mnt") &&
	       has_our_link(proc, "ns/net");
}

/* A title seldom passes for the program's name. A program's own workers need that program. */
static bool is_command_line(const struct proc *proc, const struct proc_strings *arguments)
{
	const char *command = text_basename(arguments->data);
	CLEANUP(proc_close) struct proc parent;
	char program[NAME_MAX + 1];
	bool has_parent = proc_open(&parent, proc->parent, NULL);

	return arguments->is_exact && *command &&
	       proc_program_name(proc, program, sizeof(program)) && text_after(program, command) &&
	       has_parent && !is_running(&parent, program);
}

/* With no arguments, or with "-", a runtime has read its program from its input. */
static bool names_its_program(const struct proc_strings *arguments)
{
	return proc_strings_next(arguments, arguments->data) && !has_string(arguments, "-");
}

/* PWD is where a shell started it, and its arguments may be relative to that. */
static bool has_stayed(const struct invocation *invocation)
{
	const char *started_in = proc_strings_get(&invocation->environment, "PWD");

	return started_in && !strcmp(started_in, invocation->directory);
}

void invocation_init(struct invocation *invocation, const struct proc *proc)
{
	char *directory = invocation->directory;

	invocation->arguments = proc_read_strings(proc, "cmdline");
	invocation->environment = proc_read_strings(proc, "environ");
	invocation->is_repeatable =
		proc_working_directory(proc, directory, sizeof(invocation->directory)) &&
		has_stayed(invocation) && names_its_program(&invocation->arguments) &&
		is_command_line(proc, &invocation->arguments) && has_users_surroundings(proc) &&
		has_only_users_variables(&invocation->environment);
}

void invocation_deinit(struct invocation *invocation)
{
	proc_strings_deinit(&invocation->arguments);
	proc_strings_deinit(&invocation->environment);
}
