#include "symbolize/jit_files.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "proc/files.h"

/* A process can have a million descriptors. Searching takes at most one part in this of a CPU. */
#define SEARCH_COST 500
#define MAX_OPEN_DUMPS 16
/* File times and start times are both as coarse as the kernel's tick. */
#define FILE_TIME_SLACK (20 * MILLISECOND)

void jit_files_init(struct jit_files *files, struct proc *proc, const struct timeline *space)
{
	*files = (struct jit_files){ .proc = proc, .space = space, .map_fd = -1 };
	jit_index_init(&files->index);
}

void jit_files_deinit(struct jit_files *files)
{
	for (size_t i = 0; i < files->withheld.count; i++)
		withheld_deinit(&files->withheld.items[i]);
	array_free(&files->withheld);
	jit_index_deinit(&files->index);
}

/* Older dumps are closed, and stay only because their code refers to them. */
static size_t first_open_dump(const struct jit_files *files)
{
	return files->index.dumps.count - MIN(files->index.dumps.count, MAX_OPEN_DUMPS);
}

static bool follows(const struct jit_files *files, const struct stat *status)
{
	for (; files; files = files->inherited)
		for (size_t i = first_open_dump(files); i < files->index.dumps.count; i++)
			if (file_is_same(&files->index.dumps.items[i]->reader.tail.status, status))
				return true;
	return false;
}

/* Takes over `fd`. Returns NULL if the file is already followed. */
static struct jit_dump *follow_dump(struct jit_files *files, int fd, const char *path)
{
	AUTO_CLOSE int owned = fd;
	AUTO_FREE char *plain = proc_plain_path(path);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || follows(files, &status))
		return NULL;
	if (files->index.dumps.count >= MAX_OPEN_DUMPS) {
		tail_close(&files->index.dumps.items[first_open_dump(files)]->reader.tail);
		withheld_deinit(&files->withheld.items[first_open_dump(files)]);
	}
	*array_add(&files->withheld) = (struct withheld){ 0 };
	return jit_index_add_dump(&files->index, take_fd(&owned), plain, &files->writer);
}

void jit_files_adopt(struct jit_files *files, int fd, const char *name)
{
	follow_dump(files, fd, name);
}

static bool is_dump_path(const char *path)
{
	const char *name = text_basename(path);

	return text_after(name, "jit-") &&
	       (text_ends_with(name, ".dump") || text_ends_with(name, ".dump (deleted)"));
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
	follow_dump(files, proc_open_mapped(files->proc, mapping), mapping->path);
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
		log_once(&files->said_dump, "%s", error.message);
	follow_dump(files, fd, path);
}

bool jit_files_name_dump(struct jit_files *files, const char *path, struct error *error)
{
	int fd = file_open_regular(path, error);

	files->named_dump = path;
	if (fd < 0)
		return false;

	struct jit_dump *dump = follow_dump(files, fd, path);

	return !dump || jit_dump_poll(dump, error);
}

static void search_for_dumps(struct jit_files *files)
{
	uint64_t start = clock_now(files->writer.clock);
	struct error error;

	if (files->named_dump && !jit_files_name_dump(files, files->named_dump, &error) &&
	    error.code != ENOENT)
		log_once(&files->said_dump, "%s", error.message);
	proc_visit_fds(files->proc, offer_fd, files);

	uint64_t now = clock_now(files->writer.clock);

	files->next_search =
		now + MAX(files->search_interval, MIN(now - start, SECOND) * SEARCH_COST);
}

bool jit_files_predates(const struct jit_files *files, const struct stat *status)
{
	const struct jit_writer *writer = &files->writer;
	uint64_t modified =
		clock_convert(writer->clock, CLOCK_REALTIME, clock_from_timespec(status->st_mtim));

	return modified + FILE_TIME_SLACK < MAX(writer->started, writer->executed);
}

static void follow_map(struct jit_files *files, int fd, const char *path, const struct stat *status)
{
	bool is_first = !files->index.map;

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
	struct stat status;
	struct error error;
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", files->proc->inner_pid);

	AUTO_CLOSE int handle = proc_resolve(files->proc, path, O_NOFOLLOW);

	if (handle < 0 && !map && files->map_fd >= 0)
		handle = proc_resolve_fd(files->proc, files->map_fd);
	files->map_fd = -1;

	if (handle < 0 || fstat(handle, &status)) {
		files->map_absent_at = now;
		return;
	}
	if (map && file_is_same(&status, &map->tail.status))
		return;

	int fd = proc_open_resolved(files->proc, handle, path, &error);

	if (fd < 0) {
		log_once(&files->said_map, "ignoring the perf map: %s", error.message);
		return;
	}
	if (jit_files_predates(files, &status)) {
		log_once(&files->said_map, "ignoring what is in %s: it is older than process %d",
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
	for (size_t i = first_open_dump(files); i < files->index.dumps.count; i++) {
		struct jit_dump *dump = files->index.dumps.items[i];

		if (!jit_dump_poll(dump, &error))
			log_line("%s", error.message);
		if (!dump->failed)
			withheld_poll(&files->withheld.items[i], dump, files->proc, files->space);
	}
	search_for_map(files);
	if (files->index.map)
		jit_map_poll(files->index.map);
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
	for (size_t i = first_open_dump(files); i < index->dumps.count; i++) {
		const struct jit_dump *dump = index->dumps.items[i];

		if (dump->failed || dump->complete_until >= time)
			continue;
		if (dump->writes_late || jit_dump_is_behind(dump, time))
			return JIT_LAGGING;
		readiness = JIT_UNCERTAIN;
	}
	return readiness;
}

bool jit_files_have_backlog(const struct jit_files *files)
{
	for (size_t i = first_open_dump(files); i < files->index.dumps.count; i++)
		if (files->index.dumps.items[i]->has_backlog)
			return true;
	return files->index.map && files->index.map->has_backlog;
}

void jit_files_give_up(struct jit_files *files, uint64_t time)
{
	for (size_t i = first_open_dump(files); i < files->index.dumps.count; i++)
		if (jit_dump_is_behind(files->index.dumps.items[i], time))
			withheld_warn(&files->withheld.items[i], files->index.dumps.items[i],
				      files->index.map);
}
