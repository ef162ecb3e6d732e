#include "output/destination.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/text.h"

#define TEMPORARY_NAME_SIZE 40

static bool cannot_write(const struct destination *destination, struct error *error)
{
	const char *cure = "choose another place";

	if (errno == ENOENT)
		cure = "create the directory, or choose another place";
	else if (errno == ENOSPC || errno == EDQUOT)
		cure = "free some space, or choose another place";
	return error_fail(error, "cannot write %s: %m; %s",
			  strcmp(destination->path, "-") ? destination->path : "standard output",
			  cure);
}

static int create_temporary(const struct destination *destination, char *name)
{
	uint64_t random;

	if (getrandom(&random, sizeof(random), 0) != sizeof(random))
		return -1;
	snprintf(name, TEMPORARY_NAME_SIZE, ".jitprof-%016" PRIx64 ".tmp", random);
	return openat(destination->directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

/* Links elsewhere are replaced, not followed: someone else may have planted them. */
static bool is_direct(const char *path, const struct stat *status)
{
	if (S_ISLNK(status->st_mode))
		return text_after(path, "/dev/std") || text_after(path, "/dev/fd/") ||
		       text_after(path, "/proc/");
	return !S_ISREG(status->st_mode);
}

static bool open_direct(struct destination *destination)
{
	/* O_NONBLOCK: a FIFO with no reader must fail, not hang. */
	destination->direct =
		open(destination->path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	return destination->direct >= 0 && !fcntl(destination->direct, F_SETFL, O_APPEND);
}

static bool open_directory(struct destination *destination)
{
	const char *path = destination->path;
	AUTO_FREE char *directory = alloc_printf("%.*s.", (int)(text_basename(path) - path), path);
	char name[TEMPORARY_NAME_SIZE];

	destination->directory = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (destination->directory < 0)
		return false;

	AUTO_CLOSE int probe = create_temporary(destination, name);

	return probe >= 0 && !unlinkat(destination->directory, name, 0);
}

static bool prepare(struct destination *destination)
{
	struct stat status;

	if (!strcmp(destination->path, "-")) {
		destination->direct = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
		return destination->direct >= 0;
	}
	if (lstat(destination->path, &status))
		return errno == ENOENT && open_directory(destination);
	return is_direct(destination->path, &status) ? open_direct(destination)
						     : open_directory(destination);
}

bool destination_open(struct destination *destination, const char *path,
		      const struct format *format, struct user owner, struct error *error)
{
	*destination = (struct destination){ alloc_string(path), format, owner, -1, -1 };
	if (prepare(destination))
		return true;
	cannot_write(destination, error);
	destination_close(destination);
	return false;
}

void destination_close(struct destination *destination)
{
	cleanup_fd(&destination->directory);
	cleanup_fd(&destination->direct);
	free(destination->path);
	destination->path = NULL;
}

/* Takes over `fd`. */
static bool write_stream(int fd, destination_writer *writer, const void *content)
{
	char buffer[64 * 1024];
	FILE *out = fdopen(fd, "w");

	if (!out) {
		cleanup_fd(&fd);
		return false;
	}
	setvbuf(out, buffer, _IOFBF, sizeof(buffer));
	writer(out, content);

	bool failed = ferror(out);

	return !fclose(out) && !failed;
}

static bool replace_file(const struct destination *destination, destination_writer *writer,
			 const void *content)
{
	char name[TEMPORARY_NAME_SIZE];
	int directory = destination->directory, fd = create_temporary(destination, name);

	if (fd < 0)
		return false;
	/* A file system that has no owners is no reason to lose the profile. */
	(void)!fchown(fd, destination->owner.uid, destination->owner.gid);
	if (write_stream(fd, writer, content) &&
	    !renameat(directory, name, directory, text_basename(destination->path)))
		return true;

	int cause = errno;

	unlinkat(directory, name, 0);
	errno = cause;
	return false;
}

bool destination_write_with(struct destination *destination, destination_writer *writer,
			    const void *content, struct error *error)
{
	if (destination->direct < 0)
		return replace_file(destination, writer, content) ||
		       cannot_write(destination, error);
	if (write_stream(fcntl(destination->direct, F_DUPFD_CLOEXEC, 0), writer, content))
		return true;
	/* A reader that has seen enough, such as head(1), is no failure. */
	destination->is_unread = errno == EPIPE;
	return destination->is_unread || cannot_write(destination, error);
}

struct formatted {
	const struct format *format;
	const struct profile *profile;
};

static void write_formatted(FILE *out, const void *content)
{
	const struct formatted *formatted = content;

	formatted->format->write(out, formatted->profile);
}

bool destination_write(struct destination *destination, const struct profile *profile,
		       struct error *error)
{
	return destination_write_with(destination, write_formatted,
				      &(struct formatted){ destination->format, profile }, error);
}
