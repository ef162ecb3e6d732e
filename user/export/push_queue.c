#include "export/push_queue.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/text.h"
#include "export/archive.h"
#include "input/input.h"
#include "output/trusted_path.h"

#define SUFFIX ".unsent"
#define TEMPORARY ".jitprof-mark.tmp"
#define MAX_MARK_SIZE (16 * KIB)

static char *mark_name(uint64_t start)
{
	char name[WINDOW_NAME_SIZE];

	window_name(start, name);
	return alloc_printf(".%s" SUFFIX, name);
}

static bool fill_mark(int fd, const struct unsent_window *window)
{
	size_t length = window->requests.count;

	while (length && !window->requests.items[length - 1].is_done)
		length--;
	for (size_t i = 0; i < length; i++)
		if (!window->requests.items[i].is_done && pwrite(fd, "-", 1, (off_t)i) != 1)
			return false;
	return !ftruncate(fd, (off_t)length);
}

/* Always as a new file: the directory may be a user's, who could have linked another there. */
static bool write_mark(const struct push_queue *queue, const struct unsent_window *window)
{
	AUTO_FREE char *name = mark_name(window->start);
	int directory = queue->directory;
	AUTO_CLOSE int fd =
		openat(directory, TEMPORARY, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	archive_give(directory, fd, user_behind_sudo());
	if (fd >= 0 && fill_mark(fd, window) && !renameat(directory, TEMPORARY, directory, name))
		return true;
	unlinkat(directory, TEMPORARY, 0);
	return false;
}

/* Returns -1 on failure. */
static int open_trusted(const struct push_queue *queue, const char *name)
{
	CLEANUP(trusted_path_deinit) struct trusted_path path;

	if (!trusted_path_resolve(&path, queue->directory, name, PATH_TO_READ) && *path.refusal)
		log_line(
			"a file of the backlog is not read: %s; let no one else write in --out-dir",
			path.refusal);
	return file_reopen_regular(path.handle, name, NULL);
}

/* A mark that cannot be read says that nothing is done. */
static void read_mark(const struct push_queue *queue, struct unsent_window *window)
{
	AUTO_FREE char *name = mark_name(window->start);
	AUTO_CLOSE int fd = open_trusted(queue, name);
	char bytes[MAX_MARK_SIZE];
	size_t length = fd < 0 ? 0 : file_read_some(fd, 0, bytes, sizeof(bytes));

	for (size_t i = 0; i < length; i++)
		*array_add(&window->requests) = (struct unsent_request){ .is_done = !bytes[i] };
}

static int compare_windows(const void *a, const void *b)
{
	return COMPARE(((const struct unsent_window *)a)->start,
		       ((const struct unsent_window *)b)->start);
}

void push_queue_init(struct push_queue *queue, int directory)
{
	AUTO_CLOSEDIR DIR *listing = file_list(directory, ".");
	uint64_t start;

	*queue = (struct push_queue){ .directory = directory };
	unlinkat(directory, TEMPORARY, 0);
	for (const struct dirent *entry; listing && (entry = readdir(listing));) {
		const char *name = entry->d_name;

		if (*name != '.' || !text_ends_with(name + 1, SUFFIX))
			continue;

		AUTO_FREE char *stored =
			alloc_printf("%.*s", (int)(strlen(name + 1) - strlen(SUFFIX)), name + 1);

		if (window_parse_name(stored, &start))
			*array_add(&queue->windows) =
				(struct unsent_window){ .start = start, .is_marked = true };
	}
	array_sort(&queue->windows, compare_windows);
}

static void free_request(struct push_queue *queue, struct unsent_request *request)
{
	queue->bytes -= request->made.body.bytes.count;
	pyroscope_request_deinit(&request->made);
}

/* Frees what can be made again from the stored file. */
static void free_contents(struct push_queue *queue, struct unsent_window *window)
{
	queue->bytes -= window->pprof.bytes.count;
	proto_buffer_deinit(&window->pprof);
	for (EACH(request, &window->requests))
		free_request(queue, request);
}

void push_queue_deinit(struct push_queue *queue)
{
	for (EACH(window, &queue->windows)) {
		free_contents(queue, window);
		array_free(&window->requests);
	}
	array_free(&queue->windows);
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

static void remove_window(struct push_queue *queue, struct unsent_window *window)
{
	AUTO_FREE char *name = mark_name(window->start);

	unlinkat(queue->directory, name, 0);
	free_contents(queue, window);
	array_free(&window->requests);
	array_remove(&queue->windows, (size_t)(window - queue->windows.items), 1);
}

void push_queue_drop(struct push_queue *queue, struct unsent_window *window)
{
	remove_window(queue, window);
	queue->dropped++;
}

/* Spares the newest window, which may not be stored yet, and the one that began at `spared`. */
static void make_room(struct push_queue *queue, uint64_t spared)
{
	for (size_t i = 0; queue->bytes > PUSH_QUEUE_MAX_BYTES && i + 1 < queue->windows.count;) {
		struct unsent_window *window = &queue->windows.items[i];

		if (window->start == spared)
			i++;
		else if (queue->directory >= 0)
			free_contents(queue, &queue->windows.items[i++]);
		else
			push_queue_drop(queue, window);
	}
}

void push_queue_add(struct push_queue *queue, uint64_t start, struct proto_buffer pprof)
{
	*array_add(&queue->windows) = (struct unsent_window){ .start = start, .pprof = pprof };
	queue->bytes += pprof.bytes.count;
	push_queue_mark_all(queue);
	make_room(queue, start);
}

/* Returns -1 on failure. */
static int open_bytes(const struct proto_buffer *buffer)
{
	AUTO_CLOSE int fd = memfd_create("window", MFD_CLOEXEC);

	if (fd < 0 || !file_write(fd, buffer->bytes.items, buffer->bytes.count) ||
	    lseek(fd, 0, SEEK_SET))
		return -1;
	return take_fd(&fd);
}

bool push_queue_read(const struct push_queue *queue, uint64_t start,
		     const struct proto_buffer *pprof, struct profile *window)
{
	char name[WINDOW_NAME_SIZE];
	const struct input input = { .profile = window, .path = name, .must_be_pprof = true };
	struct error ignored;

	window_name(start, name);

	int fd = pprof->bytes.count ? open_bytes(pprof) : open_trusted(queue, name);

	return fd >= 0 && input_read(&input, fd, &ignored);
}

struct unsent_window *push_queue_find(const struct push_queue *queue, uint64_t start)
{
	for (EACH(window, &queue->windows))
		if (window->start == start)
			return window;
	return NULL;
}

static bool is_done(const struct unsent_window *window)
{
	for (EACH(request, &window->requests))
		if (!request->is_done)
			return false;
	return true;
}

void push_queue_set_requests(struct push_queue *queue, struct unsent_window *window,
			     struct pyroscope_requests *requests)
{
	if (!window->is_split && window->is_marked)
		read_mark(queue, window);
	free_contents(queue, window);
	for (size_t i = 0; i < requests->all.count; i++) {
		struct unsent_request *request = array_at(&window->requests, i);

		if (request->is_done)
			continue;
		request->made = requests->all.items[i];
		requests->all.items[i] = (struct pyroscope_request){ 0 };
		queue->bytes += request->made.body.bytes.count;
	}
	window->requests.count = requests->all.count;
	window->is_split = true;
	if (is_done(window))
		remove_window(queue, window);
	else
		make_room(queue, window->start);
}

void push_queue_finish_request(struct push_queue *queue, struct unsent_window *window,
			       size_t number)
{
	free_request(queue, &window->requests.items[number]);
	window->requests.items[number].is_done = true;
	if (is_done(window))
		remove_window(queue, window);
	else if (window->is_marked)
		write_mark(queue, window);
}
