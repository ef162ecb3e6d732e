#include "proc/parents.h"

#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "proc/proc.h"

pid_t proc_find_parent(pid_t pid)
{
	char status[PROC_STATUS_SIZE];

	/* Unlike `stat`, this file does not wait for an exec() to end. */
	if (!file_read_text(AT_FDCWD, SHORT_PATH("/proc/%d/status", pid), status, sizeof(status)))
		return 0;
	/* The main thread may have exited alone. */
	if ((strstr(status, "\nState:\tZ") || strstr(status, "\nState:\tX")) &&
	    proc_status_field(status, "\nThreads:", 0, 10) <= 1)
		return 0;
	return (pid_t)proc_status_field(status, "\nPPid:", 0, 10);
}

void proc_visit_parents(proc_parent_visitor *visitor, void *context)
{
	AUTO_CLOSEDIR DIR *processes = file_list(AT_FDCWD, "/proc");

	for (const struct dirent *entry; processes && (entry = readdir(processes));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		pid_t parent = pid ? proc_find_parent(pid) : 0;

		if (parent)
			visitor(pid, parent, context);
	}
}
