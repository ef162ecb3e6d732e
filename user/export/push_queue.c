#include "export/push_queue.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/text.h"
#include "export/archive.h"
#include "input/read.h"
#include "output/trusted_path.h"

#define SUFFIX ".unsent"
#define TEMPORARY ".jitprof-mark.tmp"

static char *mark_name(uint64_t start)
{
	char name[WINDOW_NAME_SIZE];

	window_name(start, name);
	return alloc_printf(".%s" SUFFIX, name);
}

/* Always as a new file: the directory may be a user's, who could have linked another there. */
static bool write_mark(const struct push_queue *queue, const struct unsent_window *window)
{
	AUTO_FREE char *name = mark_name(window->start);
	int directory = queue->directory;
	AUTO_CLOSE int fd =
		openat(directory, TEMPORARY, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd >= 0 && !ftruncate(fd, (off_t)window->requests_done) &&
	    !renameat(directory, TEMPORARY, directory, name))
		return true;
	unlinkat(directory, TEMPORARY, 0);
	return false;
}

static int compare_windows(const void *a, const void *b)
{
	return COMPARE(((const struct unsent_window *)a)->start,
		       ((const struct unsent_window *)b)->start);
}

void push_queue_init(struct push_queue *queue, int directory)
{
	AUTO_CLOSEDIR DIR *listing = file_list(directory, ".");
	struct stat status;
	uint64_t start;

	*queue = (struct push_queue){ .directory = directory };
	unlinkat(directory, TEMPORARY, 0);
	for (const struct dirent *entry; listing && (entry = readdir(listing));) {
		const char *name = entry->d_name;

		if (*name != '.' || !text_ends_with(name + 1, SUFFIX))
			continue;

		AUTO_FREE char *stored =
			alloc_printf("%.*s", (int)(strlen(name + 1) - strlen(SUFFIX)), name + 1);

		if (window_parse_name(stored, &start) &&
		    !fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW))
			*array_add(&queue->windows) =
				(struct unsent_window){ .start = start,
							.requests_done = (size_t)status.st_size,
							.is_marked = true };
	}
	array_sort(&queue->windows, compare_windows);
}

void push_queue_deinit(struct push_queue *queue)
{
	for (size_t i = 0; i < queue->windows.count; i++)
		pyroscope_requests_deinit(&queue->windows.items[i].requests);
	array_free(&queue->windows);
}

static void free_requests(struct push_queue *queue, struct unsent_window *window)
{
	queue->bytes -= window->requests.bytes;
	pyroscope_requests_deinit(&window->requests);
}

size_t push_queue_mark_all(struct push_queue *queue)
{
	size_t missing = 0;

	for (size_t i = queue->windows.count; i-- > 0;) {
		struct unsent_window *window = &queue->windows.items[i];

		/* After one failure, the disk has no room for the rest either. */
		if (!window->is_marked && !missing && queue->directory >= 0)
			window->is_marked = write_mark(queue, window);
		missing += !window->is_marked;
	}
	return missing;
}

void push_queue_add(struct push_queue *queue, uint64_t start, struct pyroscope_requests requests)
{
	*array_add(&queue->windows) =
		(struct unsent_window){ .start = start, .requests = requests };
	queue->bytes += requests.bytes;
	push_queue_mark_all(queue);
	for (size_t i = 0; queue->bytes > PUSH_QUEUE_MAX_BYTES && i + 1 < queue->windows.count;) {
		free_requests(queue, &queue->windows.items[i]);
		if (queue->directory >= 0) {
			i++;
		} else {
			array_remove(&queue->windows, i, 1);
			queue->dropped++;
		}
	}
}

bool push_queue_load(const struct push_queue *queue, uint64_t start,
		     struct pyroscope_requests *requests)
{
	CLEANUP(profile_deinit) struct profile window;
	char name[WINDOW_NAME_SIZE];
	const struct input input = { .profile = &window, .path = name, .must_be_pprof = true };
	CLEANUP(trusted_path_deinit) struct trusted_path path;
	struct error ignored;

	profile_init(&window);
	window_name(start, name);
	if (!trusted_path_resolve(&path, queue->directory, name, PATH_TO_READ) && *path.refusal)
		log_line("a window is not pushed: %s; let no one else write in --out-dir",
			 path.refusal);

	int fd = file_reopen_regular(path.handle, name, &ignored);

	if (fd < 0 || !input_read(&input, fd, &ignored))
		return false;
	*requests = pyroscope_requests_make(&window);
	return true;
}

static struct unsent_window *find(const struct push_queue *queue, uint64_t start)
{
	for (size_t i = 0; i < queue->windows.count; i++)
		if (queue->windows.items[i].start == start)
			return &queue->windows.items[i];
	return NULL;
}

void push_queue_note_progress(struct push_queue *queue, uint64_t start, size_t requests_done)
{
	struct unsent_window *window = find(queue, start);

	if (window)
		window->requests_done = requests_done;
	if (window && window->is_marked)
		write_mark(queue, window);
}

void push_queue_remove(struct push_queue *queue, uint64_t start)
{
	struct unsent_window *window = find(queue, start);
	AUTO_FREE char *name = mark_name(start);

	if (!window)
		return;
	unlinkat(queue->directory, name, 0);
	free_requests(queue, window);
	array_remove(&queue->windows, (size_t)(window - queue->windows.items), 1);
}
