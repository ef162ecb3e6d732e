/*
 * One process, as seen through /proc.
 *
 * The handle stays tied to that process even if its pid is reused, and keeps its root directory
 * reachable after it has exited, for the files that it left behind.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "proc/rights.h"

struct proc {
	pid_t pid;
	pid_t inner_pid; /* in its own namespace */
	pid_t group;	 /* differs from `pid` if that is a thread's id */
	pid_t parent;
	struct rights rights;
	bool shares_users;	 /* it is in our user namespace */
	uint64_t caught_signals; /* bit N-1 for signal N */
	uint64_t start_ticks;	 /* since boot */
	/* Since 1970. It has loaded no code before this, nor have those that it is a fork of. */
	uint64_t program_start;
	uint64_t stack_start;
	bool maps_remote_files; /* so reading its memory can wait for a file system */
	bool is_stopped;
	bool is_exiting;
	bool is_kernel_thread;
	bool is_bare_fork; /* it has not called exec() */
	int64_t clock_offset;

	int leader;    /* /proc/PID; -1 if the process was never seen */
	int directory; /* the same, or that of another thread once the main one has exited */
	int root;
	int memory; /* opened on demand */
	/* For its files. If this is NULL, using them can block for good. */
	struct file_helper *helper;
};

bool proc_open(struct proc *proc, pid_t pid, struct error *error);

/* As proc_open(), but keeps no descriptor, and so needs no closing. */
bool proc_peek(struct proc *proc, pid_t pid, struct error *error);

/* The process that `id` belongs to: people copy thread ids out of top(1). */
bool proc_find_group(pid_t id, pid_t *pid, struct error *error);

/* For a process that was gone before we looked: assumes that it saw what `relative` sees. */
void proc_assume(struct proc *proc, pid_t pid, const struct proc *relative);

/* Lets go of all but its root directory. */
void proc_detach(struct proc *proc);
void proc_close(struct proc *proc);

/* Catches up with changes of user and root. Fails once every thread has exited. */
bool proc_refresh(struct proc *proc);

/* Reads /proc/PID/stat again, for `is_exiting` above all. Fails if the process has gone. */
bool proc_read_stat(struct proc *proc);

/* The nanoseconds in one of `start_ticks`, which are on CLOCK_BOOTTIME and are rounded down. */
uint64_t proc_tick(void);

/* Makes later reads of its memory go through the file helper, and so have a deadline. */
void proc_note_remote_mapping(struct proc *proc);

/* Opens a file of /proc/PID that is read from its memory. Use it through base/file.h alone. */
int proc_open_with_deadline(const struct proc *proc, const char *file);

/* Never stops the process. Returns how many bytes could be read, with errno set if none. */
size_t proc_read_memory(struct proc *proc, uint64_t address, void *out, size_t size);

/*
 * The same, three times as fast for many pages. It goes by the pid, which may have been reused, so
 * the bytes may only say where to look.
 */
size_t proc_read_bulk(struct proc *proc, uint64_t address, void *out, size_t size);

bool proc_has_thread(const struct proc *proc, const char *name);

/* A copy of a path from the kernel, less any " (deleted)". The caller frees it. */
char *proc_plain_path(const char *path);

/* The file name of its executable. */
bool proc_program_name(const struct proc *proc, char *out, size_t size);

/* Its path. Asks no file system, and so never blocks. */
bool proc_working_directory(const struct proc *proc, char *out, size_t size);

#define PROC_STATUS_SIZE 16384

/* The number at `index` on a line of /proc/PID/status, or its last if there are fewer. */
uint64_t proc_status_field(const char *status, const char *key, unsigned index, int base);
