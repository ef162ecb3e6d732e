#include "annotate/sources.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "proc/file_helper.h"
#include "proc/files.h"

/* Each holds two descriptors. */
#define MAX_READERS 256
#define LARGEST_FILE (64 * MIB)
#define LONGEST_TEXT 160

struct source_reader {
	uint64_t serial;
	struct proc proc; /* detached: only its root and its rights */
	int cwd;
};

static void close_reader(struct source_reader *reader)
{
	proc_close(&reader->proc);
	cleanup_fd(&reader->cwd);
}

void sources_deinit(struct sources *sources)
{
	for (size_t i = 0; i < sources->readers.count; i++)
		close_reader(&sources->readers.items[i]);
	array_free(&sources->readers);
}

uint32_t sources_add_reader(struct sources *sources, const struct process *process)
{
	uint32_t id = 0;

	while (id < sources->readers.count && sources->readers.items[id].serial != process->serial)
		id++;
	if (id == sources->readers.count && id < MAX_READERS) {
		struct source_reader *reader = array_add(&sources->readers);

		reader->serial = process->serial;
		proc_assume(&reader->proc, process->proc.pid, &process->proc);
		reader->cwd = proc_resolve_cwd(&process->proc);
	}
	return id;
}

static int compare_lines(const void *left, const void *right)
{
	const struct version_line *a = *(struct version_line *const *)left,
				  *b = *(struct version_line *const *)right;

	return a->file != b->file ? COMPARE(a->file, b->file) : COMPARE(a->line, b->line);
}

/* Gives an empty text if the file cannot be had. The caller frees it. */
static char *read_source(const struct source_reader *reader, const char *path)
{
	const char *local = text_after(path, "file://");
	struct error ignored;
	AUTO_CLOSE int fd =
		proc_open_source(&reader->proc, reader->cwd, local ? local : path, &ignored);
	struct stat status;
	size_t size = file_stat(fd, &status) && (size_t)status.st_size <= LARGEST_FILE
			      ? (size_t)status.st_size
			      : 0;
	char *text = alloc_bytes(size + 1);

	text[file_read_some(fd, 0, text, size)] = '\0';
	return text;
}

static uint32_t add_text(struct profile *profile, const char *line)
{
	char text[LONGEST_TEXT + sizeof("…")];

	line += strspn(line, " \t");

	size_t length = 0;

	while (length <= LONGEST_TEXT && !strchr("\r\n", line[length]))
		length++;
	snprintf(text, sizeof(text), "%.*s%s", (int)MIN(length, LONGEST_TEXT), line,
		 length > LONGEST_TEXT ? "…" : "");
	return profile_add_name(profile, text);
}

static const char *skip_lines(const char *text, uint32_t count)
{
	for (; *text && count; count--) {
		text += strcspn(text, "\r\n");
		text += text_after(text, "\r\n") ? 2 : *text != '\0';
	}
	return text;
}

static const char *skip_bom(const char *text)
{
	return text_after(text, TEXT_BOM) ? text + strlen(TEXT_BOM) : text;
}

uint32_t sources_add_line(struct profile *profile, const char *content, uint32_t number)
{
	return add_text(profile, skip_lines(skip_bom(content), number - 1));
}

/* The lines are of one file, and in order. */
static void add_texts(struct version_line **line, struct version_line **end, const char *text,
		      struct profile *profile)
{
	text = skip_bom(text);
	for (uint32_t number = 1; line < end; number = (*line++)->line) {
		text = skip_lines(text, (*line)->line - number);
		(*line)->text = add_text(profile, text);
	}
}

/* Then closes the reader. */
static void fill_from(struct sources *sources, struct profile *profile, uint32_t id)
{
	struct source_reader *reader = &sources->readers.items[id];
	ARRAY(struct version_line *) lines = { 0 };

	for (size_t i = 0; reader->proc.root >= 0 && i < profile->versions->all.count; i++) {
		struct version *version = profile->versions->all.items[i];

		for (size_t j = 0; j < version->lines.count && version->reader == id; j++)
			if (version->lines.items[j].line && !version->lines.items[j].text)
				*array_add(&lines) = &version->lines.items[j];
	}
	array_sort(&lines, compare_lines);
	for (size_t first = 0, end = 0; first < lines.count; first = end) {
		uint32_t file = lines.items[first]->file;
		AUTO_FREE char *text = read_source(reader, profile_name(profile, file));

		while (end < lines.count && lines.items[end]->file == file)
			end++;
		add_texts(lines.items + first, lines.items + end, text, profile);
	}
	array_free(&lines);
	close_reader(reader);
}

void sources_fill(struct sources *sources, struct profile *profile)
{
	for (uint32_t id = 0; id < sources->readers.count; id++)
		fill_from(sources, profile, id);
}

static bool is_on_our_mount(int directory)
{
	AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);

	return directory < 0 || file_mount_id(directory) == file_mount_id(root);
}

void sources_release(struct sources *sources, struct profile *profile,
		     const struct process *process)
{
	for (uint32_t id = 0; id < sources->readers.count; id++) {
		const struct source_reader *reader = &sources->readers.items[id];

		if (reader->serial == process->serial &&
		    !(is_on_our_mount(reader->proc.root) && is_on_our_mount(reader->cwd)))
			fill_from(sources, profile, id);
	}
}
