#include "target/source_file.h"

#include <string.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/nanoseconds.h"
#include "base/text.h"
#include "proc/files.h"
#include "sourcemap/url.h"

/* In a path and in the links that it passes through. */
#define MOST_NAMES 256

struct walk {
	struct source_path path;
	uint64_t since;
	unsigned names;
};

static char *locate(const char *name)
{
	return text_after(name, "file:") ? url_resolve(name, "") : alloc_string(name);
}

bool source_file_read(struct source_file *file, struct source_path path, size_t limit,
		      struct error *error)
{
	AUTO_FREE char *local = locate(path.name);
	AUTO_CLOSE int fd = proc_open_source(path.proc, path.cwd, local, error);
	struct stat status;

	*file = (struct source_file){ 0 };
	if (fd < 0 || !file_stat(fd, &status)) {
		errno = fd < 0 ? error->code : errno;
		return error_fail(error, "process %d cannot read %s: %m; deploy it with the code",
				  path.proc->pid, local);
	}
	if ((size_t)status.st_size > limit) {
		errno = EFBIG;
		return error_fail(error, "%s is over %zu MiB; split it", local, limit / MIB);
	}
	file->text = alloc_bytes((size_t)status.st_size + 1);
	file->size = file_read_some(fd, 0, file->text, (size_t)status.st_size);
	file->text[file->size] = '\0';
	file->changed = clock_from_timespec(status.st_ctim);
	return true;
}

void source_file_deinit(struct source_file *file)
{
	free(file->text);
}

/*
 * A directory's ctime also moves when an entry is added, but then its mtime moves with it. And an
 * overlay makes a directory anew, with its old files, when anything below it is first written.
 */
static bool may_have_moved(const struct walk *walk, const char *directory,
			   const struct file_entry *entry)
{
	if (entry->changed <= walk->since || entry->changed == entry->modified ||
	    entry->created > walk->since)
		return false;

	AUTO_FREE char *above = alloc_printf("%s/..", directory);
	struct file_entry parent;

	return !proc_read_entry(walk->path.proc, walk->path.cwd, above, &parent) ||
	       parent.changed > walk->since;
}

// NOLINTNEXTLINE(misc-no-recursion): the number of names is bounded
static bool is_unchanged(struct walk *walk, const char *path)
{
	for (size_t end = strspn(path, "/"); path[end]; end += strspn(path + end, "/")) {
		int start = (int)end;
		struct file_entry entry;

		end += strcspn(path + end, "/");

		AUTO_FREE char *part = alloc_printf("%.*s", (int)end, path);

		if (++walk->names > MOST_NAMES ||
		    !proc_read_entry(walk->path.proc, walk->path.cwd, part, &entry) ||
		    (S_ISDIR(entry.mode) ? may_have_moved(walk, part, &entry)
					 : entry.changed > walk->since))
			return false;
		if (!S_ISLNK(entry.mode))
			continue;

		AUTO_FREE char *target =
			alloc_printf("%.*s%s", *entry.link == '/' ? 0 : start, path, entry.link);

		if (!is_unchanged(walk, target))
			return false;
	}
	return true;
}

uint64_t source_digest_add(uint64_t digest, const uint8_t *units, size_t count)
{
	return ((digest >> 32) + count) << 32 | crc32_z((uint32_t)digest, units, count);
}

static uint64_t digest_of(const struct source_file *file)
{
	AUTO_FREE uint8_t *units = alloc_bytes(file->size + 1);
	size_t count = 0;

	for (const char *at = text_skip_bom(file->text); at < file->text + file->size;) {
		uint32_t character = text_next(&at);

		/* Such a character is two units, with ten bits in the second. */
		if (character > 0xffff)
			units[count++] = (uint8_t)((character - 0x10000) >> 10);
		units[count++] = (uint8_t)character;
	}
	return source_digest_add(0, units, count);
}

bool source_file_belongs(const struct source_file *file, struct source_path path,
			 struct source_proof proof)
{
	AUTO_FREE char *local = locate(path.name);
	struct walk walk = { .path = path, .since = proof.since };

	return (file->changed <= proof.since && is_unchanged(&walk, local)) ||
	       (proof.digest && proof.digest == digest_of(file));
}
