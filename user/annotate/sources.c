#include "annotate/sources.h"

#include <ctype.h>
#include <fcntl.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/text.h"
#include "proc/file_helper.h"
#include "proc/files.h"

/* Each holds two descriptors. */
#define MAX_READERS 256
#define LARGEST_FILE (64 * MIB)
#define LONGEST_TEXT 160
#define DEEPEST_INDENT 1000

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
	for (EACH(reader, &sources->readers))
		close_reader(reader);
	array_free(&sources->readers);
	intern_deinit(&sources->proofs);
	intern_deinit(&sources->warned);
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
	if (id == MAX_READERS)
		log_once(&sources->warned_full,
			 "annotations have source text for only the first %d processes; profile "
			 "fewer",
			 MAX_READERS);
	return id;
}

uint32_t sources_add_proof(struct sources *sources, struct source_proof proof)
{
	return intern_add(&sources->proofs, &proof, sizeof(proof));
}

static bool is_same_file(const struct version_line *a, const struct version_line *b)
{
	return a->file == b->file && a->proof == b->proof;
}

static int compare_lines(const void *left, const void *right)
{
	const struct version_line *a = *(struct version_line *const *)left,
				  *b = *(struct version_line *const *)right;

	return COMPARE(a->file, b->file) ?: COMPARE(a->proof, b->proof) ?: COMPARE(a->line, b->line);
}

uint32_t sources_add_line(struct profile *profile, const char *text)
{
	char shown[LONGEST_TEXT + sizeof("…")];
	size_t length = 0;

	for (size_t i = 0; i < DEEPEST_INDENT && isblank((uint8_t)*text); i++)
		text++;
	while (length <= LONGEST_TEXT && !strchr("\r\n", text[length]))
		length++;
	snprintf(shown, sizeof(shown), "%.*s%s", (int)MIN(length, LONGEST_TEXT), text,
		 length > LONGEST_TEXT ? "…" : "");
	return profile_add_name(profile, shown);
}

static void warn(struct sources *sources, const char *path, const struct error *error)
{
	enum log_turn turn = log_take_turn(&sources->warned, path);

	if (turn == LOG_THIS_ONE)
		log_line("annotations lack the text of a file, since %s", error->message);
	else if (turn == LOG_THAT_THERE_ARE_MORE)
		log_line("annotations lack the text of more files too");
}

/* Many names are of no file, or of one that is never installed, so that gets no message. */
static bool read_source(struct sources *sources, struct source_path path, uint32_t proof_id,
			struct source_file *file)
{
	struct source_proof proof =
		*(const struct source_proof *)intern_data(&sources->proofs, proof_id);
	struct error error;

	proof.since = MAX(proof.since, path.proc->program_start);
	if (source_file_read(file, path, LARGEST_FILE, &error)) {
		if (source_file_belongs(file, path, proof))
			return true;
		errno = 0;
		error_set(&error, "%s has changed since process %d started; restart the process",
			  path.name, path.proc->pid);
	} else if (error.code != EFBIG) {
		return false;
	}
	warn(sources, path.name, &error);
	return false;
}

/* The lines are of one file, and in order. */
static void add_texts(struct version_line **line, struct version_line **end, const char *text,
		      struct profile *profile)
{
	text = text_skip_bom(text);
	for (uint32_t number = 1; line < end; line++) {
		for (; *text && number < (*line)->line; number++)
			text = text_next_line(text);
		(*line)->text = sources_add_line(profile, text);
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
		const struct version_line *line = lines.items[first];
		struct source_path path = { &reader->proc, reader->cwd,
					    profile_name(profile, line->file) };
		CLEANUP(source_file_deinit) struct source_file file = { 0 };

		while (end < lines.count && is_same_file(lines.items[end], line))
			end++;
		if (read_source(sources, path, line->proof, &file))
			add_texts(lines.items + first, lines.items + end, file.text, profile);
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
