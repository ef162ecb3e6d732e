#include "symbolize/sources.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "proc/rights.h"

/* Each holds two descriptors. */
#define MAX_READERS 256
#define LARGEST_FILE (64 * MIB)
#define LONGEST_TEXT 160

struct source_reader {
	uint64_t serial;
	struct rights rights;
};

struct request {
	uint32_t reader;
	struct version_line *line;
};

void sources_deinit(struct sources *sources)
{
	for (size_t i = 0; i < sources->readers.count; i++)
		rights_deinit(&sources->readers.items[i].rights);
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
		rights_init(&reader->rights, &process->proc);
	}
	return id;
}

static int compare_files(const struct request *a, const struct request *b)
{
	return a->reader != b->reader ? COMPARE(a->reader, b->reader)
				      : COMPARE(a->line->file, b->line->file);
}

static int compare_requests(const void *left, const void *right)
{
	const struct request *a = left, *b = right;

	return compare_files(a, b) ? compare_files(a, b) : COMPARE(a->line->line, b->line->line);
}

/* Gives an empty text if the file cannot be had. The caller frees it. */
static char *read_source(const struct rights *rights, const char *path)
{
	const char *local = text_after(path, "file://");
	AUTO_CLOSE int fd = rights_open(rights, local ? local : path);
	struct stat status;
	size_t size = !fstat(fd, &status) && (size_t)status.st_size <= LARGEST_FILE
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

/* The requests are for one file, in order of line. */
static void serve(const struct request *request, const struct request *end, const char *text,
		  struct profile *profile)
{
	text += text_after(text, TEXT_BOM) ? strlen(TEXT_BOM) : 0;
	for (uint32_t number = 1; request < end; request++) {
		for (; *text && number < request->line->line; number++) {
			text += strcspn(text, "\r\n");
			text += text_after(text, "\r\n") ? 2 : *text != '\0';
		}
		request->line->text = add_text(profile, text);
	}
}

void sources_fill(const struct sources *sources, struct profile *profile)
{
	ARRAY(struct request) requests = { 0 };

	for (size_t i = 0; i < profile->versions->all.count; i++) {
		struct version *version = profile->versions->all.items[i];

		for (size_t j = 0;
		     j < version->lines.count && version->reader < sources->readers.count; j++)
			if (version->lines.items[j].line)
				*array_add(&requests) =
					(struct request){ version->reader,
							  &version->lines.items[j] };
	}
	array_sort(&requests, compare_requests);
	for (size_t first = 0, end = 0; first < requests.count; first = end) {
		const struct request *request = &requests.items[first];
		AUTO_FREE char *text = read_source(&sources->readers.items[request->reader].rights,
						   profile_name(profile, request->line->file));

		while (end < requests.count && !compare_files(request, &requests.items[end]))
			end++;
		serve(request, requests.items + end, text, profile);
	}
	array_free(&requests);
}
