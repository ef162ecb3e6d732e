#include "export/query.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "export/archive.h"
#include "input/input.h"
#include "profile/merge.h"

/* Some file systems round their times. */
#define FILE_TIME_SLACK (2 * SECOND)

static bool has_label(const struct profile *profile, const struct stack *stack,
		      const struct label_text *label)
{
	char number[LABEL_NUMBER_SIZE];
	const char *value = profile_label_text(profile, stack, label->key, number);

	return value && !strcmp(value, label->value);
}

static bool is_wanted(const struct query *query, const struct profile *profile,
		      const struct stack *stack)
{
	for (EACH(label, &query->labels)) {
		bool found = false;

		for (EACH(choice, &query->labels))
			found = found || (!strcmp(label->key, choice->key) &&
					  has_label(profile, stack, choice));
		if (!found)
			return false;
	}
	return true;
}

/* A stored profile says only that its samples were taken between its start and its end. */
static void add_span(struct activity *activity, const struct profile *part,
		     const struct stack *stack, uint32_t id)
{
	const char *lane = profile_label(part, stack, LABEL_THREAD);

	lane = lane ? lane : profile_label(part, stack, LABEL_COMM);
	activity_add(activity,
		     (struct activity_span){
			     .start = part->started,
			     .end = part->started + part->duration,
			     .samples = stack->samples,
			     .stack = id,
			     .lane = lane ? activity_add_lane(activity, lane) : ACTIVITY_OTHERS,
			     .is_waiting = stack_is_waiting(part, stack),
		     });
}

static void merge(struct query *query, const struct profile *part, const char *path)
{
	struct profile *profile = query->profile;
	CLEANUP(profile_copier_deinit) struct profile_copier copier = { profile, part };

	if (!query->is_base && profile->period && part->period && profile->period != part->period)
		log_once(&query->warned_rate,
			 "%s was sampled at another rate than the files before it, yet each sample "
			 "counts the same",
			 path);
	if (profile->samples && part->samples && profile->is_wall != part->is_wall)
		log_once(&query->warned_clock,
			 "%s measures %s time and the files before it do not, yet each sample "
			 "counts the same",
			 path, part->is_wall ? "wall-clock" : "CPU");
	if (query->is_base)
		profile_merge_base_header(profile, part);
	else
		profile_merge_header(profile, part);
	if (!query->is_base && !part->started) {
		activity_destroy(profile->activity);
		profile->activity = NULL;
	}
	for (uint32_t id = 0; id < profile_stack_count(part); id++) {
		struct stack stack = profile_stack(part, id);

		if (query->is_base) {
			stack.base_samples = stack.samples;
			stack.samples = 0;
		}
		if (!is_wanted(query, part, &stack))
			continue;

		uint32_t copy = profile_copy_stack(&copier, stack);

		if (profile->activity)
			add_span(profile->activity, part, &stack, copy);
	}
	query->merged++;
}

/* Takes over `fd`. The file is read apart, so that one that proves damaged adds nothing. */
static bool read_file(struct query *query, int fd, const char *path, bool is_window,
		      struct error *error)
{
	CLEANUP(profile_deinit) struct profile part;

	profile_init(&part);
	part.ignores_labels = query->profile->ignores_labels && !query->labels.count;
	if (!input_read(&(struct input){ .profile = &part,
					 .path = path,
					 .must_be_pprof = is_window,
					 .keeps_lines = query->keeps_lines,
					 .value = query->value,
					 .stored_bytes = &query->stored_bytes },
			fd, error))
		return false;
	if (!part.started && (query->from || query->to != UINT64_MAX))
		return error_fail(error,
				  "%s does not say when it was recorded; leave out --from and --to",
				  path);
	if (!profile_match_counts(query->profile, &part, path, error))
		return false;
	if (part.started < query->to && part.started + MAX(part.duration, 1) > query->from)
		merge(query, &part, path);
	return true;
}

/* Needs no reading: a window's name gives its start, and it was written after its end. */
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

	/* The jitprof that writes the windows may just have deleted this one. */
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
	query->has_windows |= S_ISDIR(status.st_mode);
	if (S_ISDIR(status.st_mode))
		return read_directory(query, path, error);
	return read_file(query, take_fd(&fd), path, false, error);
}
