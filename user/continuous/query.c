#include "continuous/query.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "continuous/archive.h"
#include "input/input.h"
#include "profile/merge.h"

/* Some file systems round their times. */
#define FILE_TIME_SLACK (2 * SECOND)

static bool has_label(const struct profile *profile, const struct stack *stack,
		      const struct label_text *label)
{
	const struct frame *process = profile_frame(profile, stack->frames[0]);
	const char *value = profile_label(profile, process, label->key);
	char pid[16];

	if (process->kind == FRAME_PROCESS && !strcmp(label->key, LABEL_PID)) {
		snprintf(pid, sizeof(pid), "%u", process->number);
		value = pid;
	}
	return value && !strcmp(value, label->value);
}

static bool is_wanted(const struct query *query, const struct profile *profile,
		      const struct stack *stack)
{
	const struct label_text *labels = query->labels.items;

	for (size_t i = 0; i < query->labels.count; i++) {
		bool found = false;

		for (size_t j = 0; j < query->labels.count && !found; j++)
			found = !strcmp(labels[i].key, labels[j].key) &&
				has_label(profile, stack, &labels[j]);
		if (!found)
			return false;
	}
	return true;
}

static void merge(struct query *query, const struct profile *part, const char *path)
{
	CLEANUP(profile_copier_deinit) struct profile_copier copier;
	struct profile *profile = query->profile;

	profile_copier_init(&copier, profile, part);
	if (!query->is_base && profile->period && part->period && profile->period != part->period)
		log_once(&query->said_rate,
			 "%s was sampled at another rate than the files before it, yet each sample "
			 "counts the same",
			 path);
	if (!query->is_base)
		profile_merge_header(profile, part);
	for (uint32_t id = 0; id < profile_stack_count(part); id++) {
		struct stack stack = profile_stack(part, id);

		if (is_wanted(query, part, &stack))
			profile_copy_stack(&copier, query->is_base ? (struct stack){ stack.frames,
										     stack.depth, 0,
										     stack.samples }
								   : stack);
	}
	query->merged++;
}

/* Takes over `fd`. The file is read apart, so that one that proves damaged adds nothing. */
static bool read_file(struct query *query, int fd, const char *path, bool is_window,
		      struct error *error)
{
	CLEANUP(profile_deinit) struct profile part;

	profile_init(&part);
	if (!input_read(&(struct input){ &part, path, is_window, query->keeps_lines }, fd, error))
		return false;
	if (!part.started && (query->from || query->to != UINT64_MAX))
		return error_fail(error,
				  "%s does not say when it was recorded; leave out --from and --to",
				  path);
	if (part.samples >
	    INPUT_SAMPLES_MAX - query->profile->samples - query->profile->base_samples)
		return error_fail(error, "%s makes too many samples in all; merge fewer files",
				  path);
	if (part.started < query->to && part.started + MAX(part.duration, 1) > query->from)
		merge(query, &part, path);
	return true;
}

/* Its name gives its start, and it was written after its end. */
static bool is_out_of_range(const struct query *query, const char *path)
{
	struct stat status;
	uint64_t start;

	return window_parse_name(text_basename(path), &start) &&
	       (start >= query->to ||
		(start < query->from && !stat(path, &status) &&
		 clock_from_timespec(status.st_mtim) + FILE_TIME_SLACK < query->from));
}

static void read_window(struct query *query, const char *path)
{
	struct error error;

	if (is_out_of_range(query, path))
		return;

	AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
	int fd = file_reopen_regular(handle, path, &error);

	/* The jitprof that writes them may just have deleted it. */
	if (fd < 0 ? error.code == ENOENT : read_file(query, fd, path, true, &error))
		return;
	log_line("skipped: %s", error.message);
	query->damaged++;
}

static int is_window(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && text_ends_with(entry->d_name, WINDOW_EXTENSION);
}

static bool read_directory(struct query *query, const char *path, struct error *error)
{
	struct dirent **entries;
	int count = scandir(path, &entries, is_window, alphasort);

	if (count < 0)
		return error_fail(error, "cannot list %s: %m; run as its owner, or with sudo",
				  path);
	for (int i = 0; i < count; i++) {
		AUTO_FREE char *window = alloc_printf("%s/%s", path, entries[i]->d_name);

		read_window(query, window);
		free(entries[i]);
	}
	free(entries);
	return count || error_fail(error,
				   "%s holds no " WINDOW_EXTENSION
				   " file; give the --out-dir of a recording",
				   path);
}

bool query_read(struct query *query, const char *path, struct error *error)
{
	AUTO_CLOSE int fd =
		strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return error_fail(error, "cannot open %s: %m; %s", path,
				  errno == EACCES ? "run as its owner, or with sudo"
						  : "check the path");
	if (S_ISDIR(status.st_mode))
		return read_directory(query, path, error);
	return read_file(query, take_fd(&fd), path, false, error);
}
