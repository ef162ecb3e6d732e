#include "continuous/archive.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"

#define PREFIX "jitprof-"
#define STAMP "%Y%m%dT%H%M%S"
/* For file systems that have no nameless files. */
#define TEMPORARY ".jitprof.tmp"
/* Someone else may have deleted some. */
#define RELIST (600 * SECOND)
#define MAX_COLLISIONS 1000

struct stored_window {
	uint64_t start;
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

static int compare_windows(const void *a, const void *b)
{
	return COMPARE(((const struct stored_window *)a)->start,
		       ((const struct stored_window *)b)->start);
}

static void list_windows(struct archive *archive, uint64_t now)
{
	AUTO_CLOSEDIR DIR *directory = file_list(archive->directory, ".");
	struct stat status;
	uint64_t start;

	archive->windows.count = archive->size = 0;
	archive->listed = now;
	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		if (!window_parse_name(entry->d_name, &start) ||
		    fstatat(archive->directory, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
		    !S_ISREG(status.st_mode))
			continue;
		*array_add(&archive->windows) =
			(struct stored_window){ start, (uint64_t)status.st_size };
		archive->size += (uint64_t)status.st_size;
	}
	array_sort(&archive->windows, compare_windows);
}

static void make_room(struct archive *archive, uint64_t size)
{
	const struct archive_options *options = &archive->options;
	uint64_t now = clock_wall();
	char name[WINDOW_NAME_SIZE];
	size_t gone = 0;

	if (now - archive->listed > RELIST)
		list_windows(archive, now);
	for (; gone < archive->windows.count; gone++) {
		const struct stored_window *oldest = &archive->windows.items[gone];

		if (!(options->keep && oldest->start < clock_before(now, options->keep)) &&
		    !(options->max_size && archive->size + size > options->max_size))
			break;
		window_name(oldest->start, name);
		unlinkat(archive->directory, name, 0);
		archive->size -= oldest->size;
	}
	if (gone)
		array_remove(&archive->windows, 0, gone);
}

/* `*link` gets a path that leads to the file. */
static int create_hidden(const struct archive *archive, char *link, size_t size)
{
	int fd = openat(archive->directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);

	if (fd < 0 && errno == EOPNOTSUPP)
		fd = openat(archive->directory, TEMPORARY, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			    0666);
	snprintf(link, size, "/proc/self/fd/%d", fd);
	return fd;
}

static bool write_window(struct archive *archive, uint64_t *start, struct cursor bytes)
{
	char link[32], name[WINDOW_NAME_SIZE];
	AUTO_CLOSE int fd = create_hidden(archive, link, sizeof(link));

	if (fd < 0 || !file_write(fd, bytes.at, cursor_left(&bytes)) || fsync(fd))
		return false;
	/* If the clock has been set back, a name can come round again. */
	for (int i = 0; i < MAX_COLLISIONS; i++, *start += MILLISECOND) {
		window_name(*start, name);
		if (!linkat(AT_FDCWD, link, archive->directory, name, AT_SYMLINK_FOLLOW)) {
			(void)!fchown(fd, archive->options.owner.uid, archive->options.owner.gid);
			fsync(archive->directory);
			return true;
		}
		if (errno != EEXIST)
			break;
	}
	return false;
}

bool archive_store(struct archive *archive, uint64_t start, struct cursor bytes)
{
	bool is_bounded = archive->options.keep || archive->options.max_size;

	if (is_bounded)
		make_room(archive, cursor_left(&bytes));

	bool written = write_window(archive, &start, bytes);
	int cause = errno;

	unlinkat(archive->directory, TEMPORARY, 0);
	if (written && is_bounded) {
		*array_add(&archive->windows) =
			(struct stored_window){ start, cursor_left(&bytes) };
		archive->size += cursor_left(&bytes);
	}
	errno = cause;
	return written;
}

static void make_directories(const struct archive_options *options)
{
	AUTO_FREE char *path = alloc_printf("%s/", options->path);

	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		if (!mkdir(path, 0777))
			(void)!lchown(path, options->owner.uid, options->owner.gid);
	}
}

bool archive_init(struct archive *archive, const struct archive_options *options,
		  struct error *error)
{
	char link[32];

	make_directories(options);
	*archive = (struct archive){ *options,
				     open(options->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) };
	if (archive->directory < 0)
		return error_fail(error, "cannot use %s: %m; choose another --out-dir",
				  options->path);
	if (flock(archive->directory, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return error_fail(
			error,
			"another jitprof is writing to %s; stop it, or choose another --out-dir",
			options->path);
	unlinkat(archive->directory, TEMPORARY, 0);

	AUTO_CLOSE int probe = create_hidden(archive, link, sizeof(link));

	/* A full disk may well recover. */
	if (probe < 0 && errno != ENOSPC && errno != EDQUOT)
		return error_fail(error, "cannot write in %s: %m; choose another --out-dir",
				  options->path);
	unlinkat(archive->directory, TEMPORARY, 0);
	return true;
}

void archive_deinit(struct archive *archive)
{
	cleanup_fd(&archive->directory);
	array_free(&archive->windows);
}
