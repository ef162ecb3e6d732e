#include "proc/proc.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/uio.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/descriptors.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"
#include "proc/file_helper.h"

#define DELETED " (deleted)"

#define PF_EXITING 0x4
#define PF_FORKNOEXEC 0x40
#define PF_KTHREAD 0x200000

uint64_t proc_status_field(const char *status, const char *key, unsigned index, int base)
{
	const char *at = strstr(status, key);
	uint64_t value = 0;
	char *end;

	if (!at)
		return 0;
	at += strlen(key);
	for (unsigned i = 0; i <= index && *at == '\t'; i++, at = end)
		value = strtoull(at, &end, base);
	return value;
}

static bool shares_user_namespace(const struct proc *proc)
{
	struct stat ours, theirs;

	/* A kernel may have been built without them. */
	return stat("/proc/self/ns/user", &ours) ||
	       (!fstatat(proc->directory, "ns/user", &theirs, 0) && file_is_same(&ours, &theirs));
}

static void read_rights(struct proc *proc, char *status)
{
	struct rights *rights = &proc->rights;
	char *at = strstr(status, "\nGroups:\t");

	/* The fourth ids are those that file access goes by. */
	rights->user.uid = (uid_t)proc_status_field(status, "\nUid:", 3, 10);
	rights->user.gid = (gid_t)proc_status_field(status, "\nGid:", 3, 10);
	/* In a namespace of its own, a capability reaches only the files mapped into it. */
	proc->shares_users = shares_user_namespace(proc);
	rights->capabilities = proc->shares_users ? proc_status_field(status, "\nCapEff:", 0, 16) &
							    RIGHTS_CAPABILITIES
						  : 0;
	rights->group_count = 0;
	for (at = at ? at + strlen("\nGroups:\t") : "";
	     *at >= '0' && *at <= '9' && rights->group_count < RIGHTS_GROUPS_MAX; at += *at == ' ')
		rights->groups[rights->group_count++] = (gid_t)strtoul(at, &at, 10);
}

static bool read_status(struct proc *proc)
{
	char status[PROC_STATUS_SIZE];

	if (!file_read_text(proc->directory, "status", status, sizeof(status)) ||
	    strstr(status, "\nState:\tZ") || strstr(status, "\nState:\tX"))
		return false;
	proc->is_stopped = strcasestr(status, "\nState:\tT");
	proc->group = (pid_t)proc_status_field(status, "\nTgid:", 0, 10);
	proc->parent = (pid_t)proc_status_field(status, "\nPPid:", 0, 10);
	read_rights(proc, status);
	proc->inner_pid = (pid_t)proc_status_field(status, "\nNStgid:", UINT8_MAX, 10);
	proc->caught_signals = proc_status_field(status, "\nSigCgt:", 0, 16);
	if (!proc->inner_pid)
		proc->inner_pid = proc->group;
	return true;
}

bool proc_read_stat(struct proc *proc)
{
	uint64_t fields[29] = { 0 };
	char text[2048];

	if (!file_read_text(proc->directory, "stat", text, sizeof(text)))
		return false;

	/* The name, field 2, can hold anything. The state, field 3, is one letter. */
	char *at = strrchr(text, ')');

	if (!at || strlen(at) < 4)
		return false;
	at += 3;
	for (size_t i = 4; i < ARRAY_SIZE(fields); i++)
		fields[i] = strtoull(at, &at, 10);
	proc->is_exiting = fields[9] & PF_EXITING;
	proc->is_bare_fork = fields[9] & PF_FORKNOEXEC;
	proc->is_kernel_thread = fields[9] & PF_KTHREAD;
	proc->start_ticks = fields[22];
	proc->stack_start = fields[28];
	return true;
}

static int open_directory(long id)
{
	return open(SHORT_PATH("/proc/%ld", id), O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* When the main thread has exited, its directory shows no memory and no files. */
static bool switch_to_live_thread(struct proc *proc)
{
	AUTO_CLOSEDIR DIR *threads = file_list(proc->leader, "task");
	const struct dirent *entry;

	while (threads && (entry = readdir(threads))) {
		AUTO_CLOSE int directory = open_directory(strtol(entry->d_name, NULL, 10));
		struct proc thread = *proc;

		thread.directory = directory;
		if (read_status(&thread) && thread.group == proc->pid) {
			cleanup_fd(&proc->directory);
			proc->directory = take_fd(&directory);
			return read_status(proc);
		}
	}
	return false;
}

bool proc_refresh(struct proc *proc)
{
	if (!read_status(proc) && !switch_to_live_thread(proc))
		return false;

	int root = openat(proc->directory, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (root >= 0) {
		cleanup_fd(&proc->root);
		proc->root = root;
	}
	return true;
}

bool proc_open(struct proc *proc, pid_t pid, struct error *error)
{
	*proc = (struct proc){
		.pid = pid, .leader = open_directory(pid), .root = -1, .memory = -1
	};
	proc->directory = fcntl(proc->leader, F_DUPFD_CLOEXEC, 0);

	bool exists = proc_read_stat(proc);

	if (!exists || !proc_refresh(proc)) {
		/* The cause is still there until we have closed what we got. */
		bool has_descriptors = descriptors_require(1, error);

		proc_close(proc);
		if (has_descriptors && exists)
			error_set(error, "process %d has exited; choose one that is running", pid);
		else if (has_descriptors)
			error_set(error,
				  "no process has pid %d; find the right one with ps or pgrep",
				  pid);
		return false;
	}
	proc->clock_offset = clock_namespace_offset(proc->directory);
	return true;
}

bool proc_peek(struct proc *proc, pid_t pid, struct error *error)
{
	bool is_open = proc_open(proc, pid, error);

	proc_close(proc);
	return is_open;
}

bool proc_find_group(pid_t id, pid_t *pid, struct error *error)
{
	struct proc proc;

	if (!proc_peek(&proc, id, error))
		return false;
	*pid = proc.group;
	return true;
}

void proc_assume(struct proc *proc, pid_t pid, const struct proc *relative)
{
	bool shares_pids = relative->inner_pid == relative->pid;

	*proc = *relative;
	if (pid != relative->pid)
		proc->inner_pid = shares_pids ? pid : 0;
	proc->pid = proc->group = pid;
	proc->leader = proc->directory = proc->memory = -1;
	proc->root = fcntl(relative->root, F_DUPFD_CLOEXEC, 0);
}

void proc_detach(struct proc *proc)
{
	cleanup_fd(&proc->leader);
	cleanup_fd(&proc->directory);
	cleanup_fd(&proc->memory);
}

void proc_close(struct proc *proc)
{
	proc_detach(proc);
	cleanup_fd(&proc->root);
}

uint64_t proc_tick(void)
{
	return SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
}

void proc_note_remote_mapping(struct proc *proc)
{
	if (!proc->maps_remote_files)
		cleanup_fd(&proc->memory);
	proc->maps_remote_files = true;
}

int proc_open_with_deadline(const struct proc *proc, const char *file)
{
	if (!proc->helper)
		return openat(proc->directory, file, O_RDONLY | O_CLOEXEC);

	AUTO_CLOSE int handle = openat(proc->directory, file, O_PATH | O_CLOEXEC);
	struct file_request request = { .operation = FILE_OPEN, .blocker = ~(uint64_t)proc->pid };
	struct file_result result;

	snprintf(request.path, sizeof(request.path), "a file that process %d has mapped",
		 proc->pid);
	return handle < 0 ? -1 : file_helper_ask(proc->helper, &request, handle, &result);
}

size_t proc_read_memory(struct proc *proc, uint64_t address, void *out, size_t size)
{
	if (proc->memory < 0)
		proc->memory = proc->maps_remote_files
				       ? proc_open_with_deadline(proc, "mem")
				       : openat(proc->directory, "mem", O_RDONLY | O_CLOEXEC);
	if (proc->memory < 0)
		return 0;
	errno = ESRCH; /* the memory of a process that has gone reads as an empty file */
	return file_read_some(proc->memory, address, out, size);
}

size_t proc_read_bulk(struct proc *proc, uint64_t address, void *out, size_t size)
{
	const struct iovec to = { out, size }, from = { (void *)address, size };
	ssize_t got =
		proc->maps_remote_files ? 0 : process_vm_readv(proc->pid, &to, 1, &from, 1, 0);

	/* That also fails once the main thread has exited. */
	return got > 0 ? (size_t)got : proc_read_memory(proc, address, out, size);
}

bool proc_has_thread(const struct proc *proc, const char *name)
{
	AUTO_CLOSEDIR DIR *threads = file_list(proc->leader, "task");
	char path[NAME_MAX + sizeof("/comm")], comm[32];

	for (const struct dirent *entry; threads && (entry = readdir(threads));) {
		snprintf(path, sizeof(path), "%s/comm", entry->d_name);
		if (file_read_text(dirfd(threads), path, comm, sizeof(comm)) &&
		    text_after(comm, name))
			return true;
	}
	return false;
}

char *proc_plain_path(const char *path)
{
	char *plain = alloc_string(path);

	if (text_ends_with(plain, DELETED))
		plain[strlen(plain) - strlen(DELETED)] = '\0';
	return plain;
}

bool proc_working_directory(const struct proc *proc, char *out, size_t size)
{
	ssize_t length = readlinkat(proc->directory, "cwd", out, size - 1);

	out[MAX(length, 0)] = '\0';
	return length > 0;
}

bool proc_program_name(const struct proc *proc, char *out, size_t size)
{
	char path[PATH_MAX] = "";

	if (readlinkat(proc->directory, "exe", path, sizeof(path) - 1) <= 0)
		return false;

	AUTO_FREE char *plain = proc_plain_path(path);

	snprintf(out, size, "%s", text_basename(plain));
	return true;
}
