#include "continuous/outbox.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"
#include "continuous/archive.h"
#include "input/input.h"

#define SUFFIX ".unsent"

static char *mark_name(uint64_t start)
{
	char name[WINDOW_NAME_SIZE];

	window_name(start, name);
	return alloc_printf(".%s" SUFFIX, name);
}

static bool write_mark(const struct outbox *outbox, const struct letter *letter)
{
	AUTO_FREE char *name = mark_name(letter->start);
	AUTO_CLOSE int fd = openat(outbox->directory, name,
				   O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
	struct stat status;

	/* The directory may be a user's, who could have linked another file there. */
	return !fstat(fd, &status) && status.st_nlink == 1 &&
	       !ftruncate(fd, (off_t)letter->parts_done);
}

static int compare_letters(const void *a, const void *b)
{
	return COMPARE(((const struct letter *)a)->start, ((const struct letter *)b)->start);
}

void outbox_init(struct outbox *outbox, int directory)
{
	AUTO_CLOSEDIR DIR *listing = file_list(directory, ".");
	struct stat status;
	uint64_t start;

	*outbox = (struct outbox){ directory };
	for (const struct dirent *entry; listing && (entry = readdir(listing));) {
		const char *name = entry->d_name;

		if (*name != '.' || !text_ends_with(name + 1, SUFFIX))
			continue;

		AUTO_FREE char *window =
			alloc_printf("%.*s", (int)(strlen(name + 1) - strlen(SUFFIX)), name + 1);

		if (window_parse_name(window, &start) &&
		    !fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW))
			*array_add(&outbox->letters) =
				(struct letter){ start, .parts_done = (size_t)status.st_size,
						 .is_marked = true };
	}
	array_sort(&outbox->letters, compare_letters);
}

void outbox_deinit(struct outbox *outbox)
{
	for (size_t i = 0; i < outbox->letters.count; i++)
		proto_buffer_deinit(&outbox->letters.items[i].window);
	array_free(&outbox->letters);
}

static void let_go(struct outbox *outbox, struct letter *letter)
{
	outbox->bytes -= letter->window.bytes.count;
	proto_buffer_deinit(&letter->window);
}

void outbox_mark_all(struct outbox *outbox)
{
	for (size_t i = outbox->letters.count; outbox->directory >= 0 && i-- > 0;) {
		struct letter *letter = &outbox->letters.items[i];

		if (!letter->is_marked && !(letter->is_marked = write_mark(outbox, letter)))
			return;
	}
}

void outbox_add(struct outbox *outbox, uint64_t start, struct cursor window)
{
	*array_add(&outbox->letters) = (struct letter){ start, proto_buffer_copy(window) };
	outbox->bytes += cursor_left(&window);
	outbox_mark_all(outbox);
	for (size_t i = 0; outbox->bytes > OUTBOX_MAX_BYTES && i + 1 < outbox->letters.count;) {
		let_go(outbox, &outbox->letters.items[i]);
		if (outbox->directory >= 0) {
			i++;
		} else {
			array_remove(&outbox->letters, i, 1);
			outbox->dropped++;
		}
	}
}

struct proto_buffer outbox_read(const struct outbox *outbox, const struct letter *letter)
{
	struct proto_buffer window = { 0 };
	char name[WINDOW_NAME_SIZE];
	struct error ignored;
	struct stat status;

	if (letter->window.bytes.count)
		return proto_buffer_copy(proto_buffer_bytes(&letter->window));
	window_name(letter->start, name);

	AUTO_CLOSE int handle = openat(outbox->directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	AUTO_CLOSE int fd = file_reopen_regular(handle, name, &ignored);

	if (!fstat(fd, &status) && (size_t)status.st_size <= INPUT_MAX)
		window.bytes.count =
			file_read_some(fd, 0, array_reserve(&window.bytes, (size_t)status.st_size),
				       (size_t)status.st_size);
	return window;
}

static struct letter *find(const struct outbox *outbox, uint64_t start)
{
	for (size_t i = 0; i < outbox->letters.count; i++)
		if (outbox->letters.items[i].start == start)
			return &outbox->letters.items[i];
	return NULL;
}

void outbox_note_progress(struct outbox *outbox, uint64_t start, size_t parts_done)
{
	struct letter *letter = find(outbox, start);

	if (letter)
		letter->parts_done = parts_done;
	if (letter && letter->is_marked)
		write_mark(outbox, letter);
}

void outbox_remove(struct outbox *outbox, uint64_t start)
{
	struct letter *letter = find(outbox, start);
	AUTO_FREE char *name = mark_name(start);

	if (!letter)
		return;
	unlinkat(outbox->directory, name, 0);
	let_go(outbox, letter);
	array_remove(&outbox->letters, (size_t)(letter - outbox->letters.items), 1);
}
