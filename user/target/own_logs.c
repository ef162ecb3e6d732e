#include "target/own_logs.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "base/file.h"
#include "base/log.h"
#include "jit/reclaim.h"
#include "runtime/switch.h"

#define GROWS "%s will grow for as long as "

void own_logs_deinit(struct own_logs *logs)
{
	for (EACH_VALUE(pattern, &logs->patterns))
		free(pattern);
	array_free(&logs->patterns);
}

void own_logs_add(struct own_logs *logs, char *pattern)
{
	*array_add(&logs->patterns) = pattern;
}

static bool is_own(const struct own_logs *logs, const struct tail *tail, const char *path)
{
	for (EACH_VALUE(pattern, &logs->patterns))
		if (!fnmatch(pattern, path, 0))
			return true;
	return tail->status.st_mode & SWITCH_OUR_MARK;
}

/* Exactly one of `dump` and `map` is given. Sets errno if it fails. */
static bool reclaim_as(const struct proc *proc, int read_fd, struct jit_dump *dump,
		       struct jit_map *map)
{
	SAVED_RIGHTS(saved);

	/* Writing to such a file system could hold us up. */
	if (file_is_served(read_fd)) {
		errno = EREMOTE;
		return false;
	}

	AUTO_CLOSE int fd = rights_assume(&proc->rights, &saved)
				    ? open(FD_PATH(read_fd), O_WRONLY | O_NONBLOCK | O_CLOEXEC)
				    : -1;

	return fd >= 0 && (dump ? reclaim_dump(dump, fd) : reclaim_map(map, fd));
}

/* A runtime's log holds names, machine code and patterns, and most make it readable to all. */
static void make_private(const struct proc *proc, const struct tail *tail)
{
	SAVED_RIGHTS(saved);
	mode_t mode = tail->status.st_mode;

	if (mode & (S_IRWXG | S_IRWXO) && !file_is_served(tail->fd) &&
	    rights_assume(&proc->rights, &saved))
		fchmod(tail->fd, mode & (S_IRWXU | SWITCH_OUR_MARK));
}

static void tend(struct own_logs *logs, const struct proc *proc, struct jit_dump *dump,
		 struct jit_map *map)
{
	struct tail *tail = dump ? &dump->reader.tail : &map->tail;
	const char *path = dump ? dump->reader.path : map->path;

	if (!(dump && dump->is_ours) && !is_own(logs, tail, path))
		return;
	make_private(proc, tail);
	if (!reclaim_is_due(tail, dump ? dump->timeline : map->timeline))
		return;
	reclaim_put_off(tail);
	if (tail_is_shared(tail))
		log_once(&logs->warned, GROWS "another jitprof is reading it; stop one of the two",
			 path);
	else if (!reclaim_as(proc, tail->fd, dump, map))
		log_once(&logs->warned,
			 GROWS
			 "we record, since its space cannot be given back: %m; watch its disk",
			 path);
}

void own_logs_tend(struct own_logs *logs, struct jit_index *index, const struct proc *proc)
{
	for (EACH_VALUE(dump, &index->dumps))
		if (jit_dump_is_open(dump) && !dump->failed)
			tend(logs, proc, dump, NULL);
	if (index->map)
		tend(logs, proc, NULL, index->map);
}
