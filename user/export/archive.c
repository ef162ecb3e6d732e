#include "export/archive.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/idmap.h"
#include "base/log.h"
#include "base/macros.h"
#include "output/trusted_path.h"

#define PREFIX "jitprof-"
#define STAMP "%Y%m%dT%H%M%S"
/* A window's name while it is written, on file systems that have no nameless files. */
#define TEMPORARY ".jitprof.tmp"
/* How often to list the directory again: someone else may have deleted windows. */
#define RELIST ((int64_t)(600 * SECOND))
#define MAX_COLLISIONS 1000

struct stored_window {
	uint64_t start; /* as in its name */
	int64_t began;	/* the same moment, by uptime() */
	uint64_t size;
};

void window_name(uint64_t start, char out[WINDOW_NAME_SIZE])
{
	time_t seconds = (time_t)(start / SECOND);
	struct tm utc;
	size_t length = strftime(out, WINDOW_NAME_SIZE, PREFIX STAMP, gmtime_r(&seconds, &utc));

	snprintf(out + length, WINDOW_NAME_SIZE - length, ".%03uZ" WINDOW_EXTENSION,
		 (unsigned)(start % SECOND / MILLISECOND));
}

bool window_parse_name(const char *name, uint64_t *start)
{
	char again[WINDOW_NAME_SIZE];
	struct tm utc = { 0 };
	const char *rest = strptime(name, PREFIX STAMP ".", &utc);

	if (!rest)
		return false;
	*start = (uint64_t)timegm(&utc) * SECOND + strtoull(rest, NULL, 10) * MILLISECOND;
	window_name(*start, again);
	return !strcmp(name, again);
}

/* Unlike the wall clock, this one is never stepped. It runs on while the machine is suspended. */
static int64_t uptime(void)
{
	return (int64_t)clock_read(CLOCK_BOOTTIME);
}

static bool is_bounded(const struct archive *archive)
{
	return archive->options.keep || archive->options.max_size;
}

static int compare_windows(const void *a, const void *b)
{
	return COMPARE(((const struct stored_window *)a)->began,
		       ((const struct stored_window *)b)->began);
}

/* Only a window that is new to us gets its age from its name and the wall clock. */
static void list_windows(struct archive *archive)
{
	AUTO_CLOSEDIR DIR *directory = file_list(archive->directory, ".");
	AUTO_FREE struct stored_window *before = archive->windows.items;
	CLEANUP(idmap_deinit) struct idmap by_start = { 0 };
	uint64_t boot = clock_wall() - (uint64_t)uptime(), start;
	struct stat status;

	for (size_t i = 0; i < archive->windows.count; i++)
		idmap_set(&by_start, before[i].start / MILLISECOND, &before[i]);
	memset(&archive->windows, 0, sizeof(archive->windows));
	archive->size = 0;
	archive->listed = uptime();
	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		if (!window_parse_name(entry->d_name, &start) ||
		    fstatat(archive->directory, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
		    !S_ISREG(status.st_mode))
			continue;

		const struct stored_window *known = idmap_get(&by_start, start / MILLISECOND);

		*array_add(&archive->windows) = (struct stored_window){
			.start = start,
			.began = known ? known->began : (int64_t)(start - boot),
			.size = (uint64_t)status.st_size,
		};
		archive->size += (uint64_t)status.st_size;
	}
	array_sort(&archive->windows, compare_windows);
}

static void make_room(struct archive *archive, uint64_t size)
{
	const struct archive_options *options = &archive->options;
	int64_t now = uptime();
	char name[WINDOW_NAME_SIZE];
	size_t gone = 0;

	if (now - archive->listed > RELIST)
		list_windows(archive);
	for (; gone < archive->windows.count; gone++) {
		const struct stored_window *oldest = &archive->windows.items[gone];

		if (!(options->keep && oldest->began < now - (int64_t)options->keep) &&
		    !(options->max_size && archive->size + size > options->max_size))
			break;
		window_name(oldest->start, name);
		if (unlinkat(archive->directory, name, 0) && errno != ENOENT)
			log_once(&archive->warned_undeletable,
				 "cannot delete %s/%s: %m; delete old windows there yourself",
				 options->path, name);
		archive->size -= oldest->size;
	}
	if (gone)
		array_remove(&archive->windows, 0, gone);
}

void archive_give(int directory, int fd, struct user owner)
{
	struct stat place;
	bool is_shared = !fstat(directory, &place) &&
			 (place.st_mode & (S_IRGRP | S_IRWXO)) == S_IRGRP &&
			 !fchown(fd, (uid_t)-1, place.st_gid);

	if (is_shared)
		fchmod(fd, S_IRUSR | S_IWUSR | S_IRGRP);
	/* A file system that has no owners is no reason to lose a window. */
	(void)!fchown(fd, owner.uid, is_shared ? place.st_gid : owner.gid);
}

static int create_hidden(const struct archive *archive)
{
	int fd = openat(archive->directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);

	if (fd < 0 && errno == EOPNOTSUPP)
		fd = openat(archive->directory, TEMPORARY, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			    0600);
	return fd;
}

static bool write_window(struct archive *archive, uint64_t *start, struct cursor bytes)
{
	char name[WINDOW_NAME_SIZE];
	AUTO_CLOSE int fd = create_hidden(archive);

	if (fd < 0)
		return false;
	archive_give(archive->directory, fd, archive->options.owner);
	if (!file_write(fd, bytes.at, cursor_left(&bytes)) || fsync(fd))
		return false;
	/* If the clock has been set back, a name can come round again. */
	for (int i = 0; i < MAX_COLLISIONS; i++, *start += MILLISECOND) {
		window_name(*start, name);
		if (!linkat(AT_FDCWD, FD_PATH(fd), archive->directory, name, AT_SYMLINK_FOLLOW)) {
			fsync(archive->directory);
			return true;
		}
		if (errno != EEXIST)
			break;
	}
	return false;
}

bool archive_store(struct archive *archive, uint64_t start, uint64_t duration, struct cursor bytes)
{
	if (is_bounded(archive))
		make_room(archive, cursor_left(&bytes));

	bool written = write_window(archive, &start, bytes);
	int cause = errno;

	unlinkat(archive->directory, TEMPORARY, 0);
	if (written && is_bounded(archive)) {
		*array_add(&archive->windows) =
			(struct stored_window){ .start = start,
						.began = uptime() - (int64_t)duration,
						.size = cursor_left(&bytes) };
		archive->size += cursor_left(&bytes);
	}
	errno = cause;
	return written;
}

bool archive_init(struct archive *archive, const struct archive_options *options,
		  struct error *error)
{
	CLEANUP(trusted_path_deinit) struct trusted_path path;

	*archive = (struct archive){ .options = *options, .directory = -1 };
	if (!trusted_path_resolve(&path, AT_FDCWD, options->path, PATH_TO_FILL) ||
	    (archive->directory = trusted_path_open(&path, O_RDONLY | O_DIRECTORY)) < 0)
		return error_fail(error, "cannot use %s: %s; choose another --out-dir",
				  options->path, trusted_path_cause(&path));
	if (flock(archive->directory, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return error_fail(
			error,
			"another jitprof is writing to %s; stop it, or choose another --out-dir",
			options->path);
	unlinkat(archive->directory, TEMPORARY, 0);

	AUTO_CLOSE int probe = create_hidden(archive);

	/* A full disk may well recover. */
	if (probe < 0 && errno != ENOSPC && errno != EDQUOT)
		return error_fail(error, "cannot write in %s: %m; choose another --out-dir",
				  options->path);
	unlinkat(archive->directory, TEMPORARY, 0);
	if (is_bounded(archive))
		list_windows(archive);
	return true;
}

void archive_deinit(struct archive *archive)
{
	cleanup_fd(&archive->directory);
	array_free(&archive->windows);
}
