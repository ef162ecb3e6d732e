#include "target/jit_files.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "proc/files.h"

/* A process can have a million descriptors. Searching takes at most one part in this of a CPU. */
#define SEARCH_COST 500
/* File times and start times are both as coarse as the kernel's tick. */
#define FILE_TIME_SLACK (20 * MILLISECOND)

void jit_files_init(struct jit_files *files, struct proc *proc, const struct timeline *space)
{
	*files = (struct jit_files){ .proc = proc, .space = space, .map_fd = -1 };
	jit_index_init(&files->index);
	files->dumps = (struct dump_set){ .index = &files->index, .searches = 1 };
}

void jit_files_deinit(struct jit_files *files)
{
	dump_set_deinit(&files->dumps);
	own_logs_deinit(&files->own);
	unflushed_deinit(&files->map_unflushed);
	jit_index_deinit(&files->index);
}

/* Takes over `fd`. Returns NULL unless the file is followed from now on. */
static struct jit_dump *follow_dump(struct jit_files *files, int fd, const char *path,
				    uint64_t held_until)
{
	AUTO_CLOSE int owned = fd;
	AUTO_FREE char *plain = proc_plain_path(path);
	struct stat status;

	if (fd < 0 || !file_stat(fd, &status))
		return NULL;
	for (const struct jit_files *older = files->inherited; older; older = older->inherited)
		if (dump_set_find(&older->dumps, &status))
			return NULL;

	struct jit_dump *known = dump_set_find(&files->dumps, &status);
	struct jit_dump *dump =
		known ? known : dump_set_add(&files->dumps, take_fd(&owned), plain, &files->writer);

	if (dump)
		dump->held_until = MAX(dump->held_until, held_until);
	return known ? NULL : dump;
}

void jit_files_adopt(struct jit_files *files, int fd, const char *name)
{
	struct jit_dump *dump = follow_dump(files, fd, name, UINT64_MAX);

	if (dump)
		dump->is_ours = true;
}

/* Bun 1.3 gives its dump no extension. */
static bool is_dump_path(const char *path)
{
	if (!text_after(text_basename(path), "jit-"))
		return false;

	AUTO_FREE char *name = proc_plain_path(text_basename(path));

	return text_ends_with(name, ".dump") || !fnmatch("jit-[0-9]*-[0-9]*-??????", name, 0);
}

/* jit-PID.dump, or Bun's jit-TID-PID-RANDOM.dump. */
static bool is_named_for(const char *path, pid_t pid)
{
	for (const char *dash = text_basename(path); (dash = strchr(dash, '-'));) {
		char *end;

		if (strtol(++dash, &end, 10) == pid && (*end == '-' || *end == '.'))
			return true;
	}
	return false;
}

void jit_files_offer_mapping(struct jit_files *files, const struct proc_mapping *mapping)
{
	if (!is_dump_path(mapping->path))
		return;
	follow_dump(files, proc_open_mapped(files->proc, mapping), mapping->path, 0);
	/* If the marker has gone again, a descriptor may still lead to the file. */
	files->next_search = 0;
}

/* A descriptor proves less than a marker: children inherit it, even through exec(). */
static void offer_fd(int number, const char *path, void *context)
{
	struct jit_files *files = context;
	struct error error;

	if (!files->index.map && text_after(text_basename(path), "perf-") && strstr(path, ".map") &&
	    is_named_for(path, files->proc->inner_pid))
		files->map_fd = number;
	if (!is_dump_path(path) ||
	    !(files->takes_any_dump || is_named_for(path, files->proc->inner_pid)))
		return;

	int fd = proc_open_fd(files->proc, number, path, &error);

	if (fd < 0 && error.code != ENOENT)
		log_once(&files->warned_dump, "%s", error.message);
	follow_dump(files, fd, path, files->dumps.searches + 1);
}

bool jit_files_name_dump(struct jit_files *files, const char *path, struct error *error)
{
	int fd = file_open_regular(path, error);

	files->named_dump = path;
	if (fd < 0)
		return false;

	struct jit_dump *dump = follow_dump(files, fd, path, files->dumps.searches + 1);

	return !dump || jit_dump_poll(dump, error);
}

static void search_for_dumps(struct jit_files *files)
{
	uint64_t start = clock_now(files->writer.clock);
	struct error error;

	files->dumps.searches++;
	if (files->named_dump && !jit_files_name_dump(files, files->named_dump, &error) &&
	    error.code != ENOENT)
		log_once(&files->warned_dump, "%s", error.message);
	proc_visit_fds(files->proc, offer_fd, files);

	uint64_t now = clock_now(files->writer.clock);

	files->next_search =
		now + MAX(files->search_interval, MIN(now - start, SECOND) * SEARCH_COST);
}

uint64_t jit_files_earliest_write(const struct jit_files *files)
{
	const struct jit_writer *writer = &files->writer;
	int64_t wall_offset = MIN(files->wall_offset, clock_wall_offset(writer->clock));

	return MAX(writer->started, writer->executed) + (uint64_t)wall_offset - FILE_TIME_SLACK;
}

/*
 * Whether the process has written to the file by its descriptor `number`. That outweighs the file's
 * time, since the wall clock may have been stepped before we came. A descriptor can outlive exec().
 */
static bool has_written(const struct jit_files *files, int number, const struct stat *file)
{
	struct stat status;
	uint64_t position;

	return number >= 0 && !files->writer.executed &&
	       proc_stat_fd(files->proc, number, &status) && file_is_same(&status, file) &&
	       proc_fd_position(files->proc, number, &position) && position > 0;
}

static void follow_map(struct jit_files *files, int fd, const char *path, const struct stat *status)
{
	bool is_first = !files->index.map;

	unflushed_deinit(&files->map_unflushed);
	files->map_unflushed = (struct unflushed){ 0 };
	jit_index_set_map(&files->index, fd, path, &files->writer);
	if (is_first)
		files->index.map->polled = files->map_absent_at;
	if (file_is_same(status, &files->stale_map.status))
		tail_resume(&files->index.map->tail, &files->stale_map);
}

static void search_for_map(struct jit_files *files)
{
	const struct jit_map *map = files->index.map;
	uint64_t now = clock_now(files->writer.clock);
	int number = files->map_fd;
	struct stat status;
	struct error error;
	const char *path = SHORT_PATH("/tmp/perf-%d.map", files->proc->inner_pid);
	bool is_named = proc_stat_path(files->proc, path, &status);
	int held = map ? -1 : files->map_fd, fd = -1;

	files->map_fd = -1;
	if (!is_named && held < 0) {
		files->map_absent_at = now;
		return;
	}
	if (map && file_is_same(&status, &map->tail.status))
		return;
	if (is_named)
		fd = proc_open_named(files->proc, path, O_NOFOLLOW, &error);
	/* A process can still write a map that it opened before it gave up its rights. */
	if (fd < 0 && held >= 0 && (!is_named || error.code == EACCES))
		fd = proc_open_fd(files->proc, held, path, &error);
	if (fd < 0 || !file_stat(fd, &status)) {
		if (fd < 0 && error.code != ENOENT && error.code != ESRCH)
			log_once(&files->warned_map, "ignoring the perf map: %s", error.message);
		cleanup_fd(&fd);
		return;
	}
	if (clock_from_timespec(status.st_mtim) < jit_files_earliest_write(files) &&
	    !has_written(files, number, &status)) {
		log_once(&files->warned_map, "ignoring what is in %s: it is older than process %d",
			 path, files->proc->pid);
		files->stale_map = tail_mark_end(fd);
		files->map_absent_at = now;
	}
	follow_map(files, fd, path, &status);
}

void jit_files_poll(struct jit_files *files, bool search)
{
	struct error error;

	if (search || clock_now(files->writer.clock) >= files->next_search)
		search_for_dumps(files);
	for (size_t i = 0; i < files->index.dumps.count; i++) {
		struct jit_dump *dump = files->index.dumps.items[i];

		if (!jit_dump_is_open(dump))
			continue;
		if (!jit_dump_poll(dump, &error))
			log_line("%s", error.message);
		if (!dump->failed)
			unflushed_poll_dump(&files->dumps.unflushed.items[i], dump, files->proc,
					    files->space);
	}
	search_for_map(files);
	if (files->index.map)
		unflushed_poll_map(&files->map_unflushed, files->index.map, files->proc,
				   files->space);
	/* With a dump from the user, no file is surely ours alone. */
	if (!files->named_dump)
		own_logs_tend(&files->own, &files->index, files->proc);
}

void jit_files_poll_map(struct jit_files *files)
{
	if (files->index.map && !files->index.map->has_backlog)
		unflushed_poll_map(&files->map_unflushed, files->index.map, files->proc,
				   files->space);
}

void jit_files_supersede(struct jit_files *files, const struct jit_files *old)
{
	files->named_dump = old->named_dump;
	if (old->index.map)
		files->stale_map = tail_mark(&old->index.map->tail);
}

enum jit_readiness jit_files_readiness(const struct jit_files *files, uint64_t time)
{
	const struct jit_index *index = &files->index;
	enum jit_readiness readiness = jit_files_any(files) ? JIT_READY : JIT_UNCERTAIN;

	if (index->map && index->map->polled < time)
		return JIT_LAGGING;
	for (EACH_VALUE(dump, &index->dumps)) {
		if (dump->failed || !jit_dump_is_open(dump) || dump->complete_until >= time)
			continue;
		if (dump->writes_late || jit_dump_is_behind(dump, time))
			return JIT_LAGGING;
		readiness = JIT_UNCERTAIN;
	}
	return readiness;
}

uint64_t jit_files_backlog(const struct jit_files *files, uint64_t time)
{
	const struct jit_map *map = files->index.map;
	/* A poll can stop just at the end of a file, and not know it. */
	uint64_t bytes = map && map->has_backlog ? MAX(tail_unread(&map->tail), 1) : 0;

	for (EACH_VALUE(dump, &files->index.dumps))
		if (dump->has_backlog && dump->complete_until < time)
			bytes += MAX(tail_unread(&dump->reader.tail), 1);
	return bytes;
}

void jit_files_give_up(struct jit_files *files, uint64_t time)
{
	for (size_t i = 0; i < files->index.dumps.count; i++)
		if (jit_dump_is_open(files->index.dumps.items[i]) &&
		    jit_dump_is_behind(files->index.dumps.items[i], time))
			unflushed_warn(&files->dumps.unflushed.items[i],
				       files->index.dumps.items[i], files->index.map);
}
