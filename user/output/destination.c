#include "output/destination.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio_ext.h>
#include <sys/random.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/log.h"
#include "base/stall.h"
#include "base/text.h"
#include "output/trusted_path.h"

#define TEMPORARY_NAME_SIZE 40

static const char *shown_path(const struct destination *destination)
{
	return strcmp(destination->path, "-") ? destination->path : "standard output";
}

static bool cannot_write(const struct destination *destination, const char *cause,
			 struct error *error)
{
	const char *cure = "choose another place";

	if (errno == ENOENT)
		cure = "create the directory, or choose another place";
	else if (errno == ENOSPC || errno == EDQUOT)
		cure = "free some space, or choose another place";
	return error_fail(error, "cannot write %s: %s; %s", shown_path(destination), cause, cure);
}

static int create_temporary(const struct destination *destination, char *name)
{
	uint64_t random;

	if (getrandom(&random, sizeof(random), 0) != sizeof(random))
		return -1;
	snprintf(name, TEMPORARY_NAME_SIZE, ".jitprof-%016" PRIx64 ".tmp", random);
	return openat(destination->directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		      destination->mode);
}

static bool can_create(const struct destination *destination)
{
	char name[TEMPORARY_NAME_SIZE];
	AUTO_CLOSE int probe = create_temporary(destination, name);

	return probe >= 0 && !unlinkat(destination->directory, name, 0);
}

static bool prepare(struct destination *destination, struct trusted_path *path)
{
	if (!strcmp(destination->path, "-")) {
		destination->direct = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
		return destination->direct >= 0;
	}
	if (!trusted_path_resolve(path, AT_FDCWD, destination->path, PATH_TO_WRITE))
		return false;
	if (path->handle < 0) {
		destination->directory = take_fd(&path->directory);
		return can_create(destination);
	}
	/* O_NONBLOCK: a FIFO with no reader must fail, not hang. */
	destination->direct = trusted_path_open(path, O_WRONLY | O_APPEND | O_NONBLOCK);
	return destination->direct >= 0 && !fcntl(destination->direct, F_SETFL, O_APPEND);
}

bool destination_open(struct destination *destination, const char *path,
		      const struct format *format, struct user owner, struct error *error)
{
	CLEANUP(trusted_path_deinit)
	struct trusted_path resolved = { .directory = -1, .handle = -1 };

	*destination = (struct destination){
		.path = alloc_string(path),
		.format = format,
		.owner = owner,
		.mode = S_IRUSR | S_IWUSR,
		.directory = -1,
		.direct = -1,
	};
	if (prepare(destination, &resolved))
		return true;
	cannot_write(destination, trusted_path_cause(&resolved), error);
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

struct sink {
	int fd;
	bool (*write)(int fd, const void *data, size_t size);
	int failure; /* an errno; nothing is written after it */
};

static ssize_t write_to_sink(void *cookie, const char *data, size_t size)
{
	struct sink *sink = cookie;

	if (!sink->failure && !sink->write(sink->fd, data, size))
		sink->failure = errno;
	return (ssize_t)size;
}

/* Sets errno on failure. */
static bool write_content(struct sink sink, destination_writer *writer, const void *content)
{
	char buffer[64 * KIB];
	FILE *out = fopencookie(&sink, "w", (cookie_io_functions_t){ .write = write_to_sink });

	if (!out)
		alloc_fail();
	setvbuf(out, buffer, _IOFBF, sizeof(buffer));
	__fsetlocking(out, FSETLOCKING_BYCALLER);
	writer(out, content);
	fclose(out);
	errno = sink.failure;
	return !sink.failure;
}

static bool replace_file(const struct destination *destination, destination_writer *writer,
			 const void *content)
{
	char name[TEMPORARY_NAME_SIZE];
	int directory = destination->directory, fd = create_temporary(destination, name);

	if (fd < 0)
		return false;
	/* A file system that refuses is no reason to lose the profile. */
	if (fchown(fd, destination->owner.uid, destination->owner.gid) && destination->format)
		log_line("cannot give %s to user %u: %m; if you may not read it, use sudo",
			 destination->path, destination->owner.uid);

	bool written =
		write_content((struct sink){ .fd = fd, .write = file_write }, writer, content);

	if (!written)
		cleanup_fd(&fd);
	else if (!close(fd) &&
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
	struct sink sink = { .fd = destination->direct, .write = stall_write };

	if (destination->direct < 0)
		return replace_file(destination, writer, content) ||
		       cannot_write(destination, strerror(errno), error);
	if (!destination->is_stalled) {
		if (write_content(sink, writer, content))
			return true;
		destination->is_stalled = errno == ETIME;
	}
	if (destination->is_stalled)
		return error_fail(
			error,
			"gave up on %s, whose reader took nothing for %d s after the signal; "
			"read it sooner, or write to a file",
			shown_path(destination), STALL_SECONDS);
	/* A reader that has seen enough, such as head(1), is no failure. */
	destination->is_unread = errno == EPIPE;
	return destination->is_unread || cannot_write(destination, strerror(errno), error);
}

struct formatted {
	void (*write)(FILE *out, const struct profile *profile);
	const struct profile *profile;
};

static void write_formatted(FILE *out, const void *content)
{
	const struct formatted *formatted = content;

	formatted->write(out, formatted->profile);
}

bool destination_write(struct destination *destination, const struct profile *profile,
		       struct error *error)
{
	const struct format *format = destination->format;
	struct formatted formatted = { .write = format->write, .profile = profile };

	if (format->write_briefly && isatty(destination->direct))
		formatted.write = format->write_briefly;
	return destination_write_with(destination, write_formatted, &formatted, error);
}
