#include "symbolize/literals.h"

#include <fnmatch.h>

#include "base/cleanup.h"
#include "proc/files.h"
#include "proc/strings.h"
#include "target/source_file.h"

/* A longer pattern is known, and shown, by this many of its first bytes. */
#define LONGEST_PATTERN 400
#define LARGEST_FILE (16 * MIB)
#define MOST_BYTES (64 * MIB)
#define MOST_KEPT (4 * MIB)
/* What a file costs besides its bytes, even if it cannot be read. */
#define FILE_COST (4 * KIB)
/* So that no one sample holds up the loop. */
#define FILES_FOR_A_SAMPLE 8
/* A slash inside a class is passed over, and is then tried as a start too. */
#define PASSES 4

struct file_search {
	struct literals *literals;
	const struct process *process;
	struct slice pattern;
	unsigned files_left;
	bool is_found;
};

void literals_deinit(struct literals *literals)
{
	intern_deinit(&literals->patterns);
	intern_deinit(&literals->files);
	*literals = (struct literals){ 0 };
}

/* Stops at the closing slash, at the end of the line, or once it has gone far enough. */
static size_t measure_pattern(const char *text)
{
	bool is_in_class = false;
	size_t length = 0;

	for (; length < LONGEST_PATTERN; length++) {
		char next = text[length];

		if (!next || next == '\n' || (next == '/' && !is_in_class))
			break;
		if (next == '\\' && text[length + 1])
			length++;
		is_in_class = next == '[' || (is_in_class && next != ']');
	}
	return MIN(length, LONGEST_PATTERN);
}

void literals_add_text(struct literals *literals, const char *text, size_t size)
{
	size_t steps = 0;

	while ((text = strchr(text, '/')) && steps <= PASSES * size &&
	       literals->patterns.arena.bytes < MOST_KEPT) {
		size_t length = *++text == '*' ? 0 : measure_pattern(text);

		steps += length;
		if (length && (text[length] == '/' || length == LONGEST_PATTERN))
			intern_add(&literals->patterns, text, length);
	}
}

bool literals_have(const struct literals *literals, struct slice pattern)
{
	return intern_find(&literals->patterns, pattern.start,
			   (size_t)MIN(pattern.length, LONGEST_PATTERN)) != INTERN_NONE;
}

/* It need not be the version that runs: a pattern that any source file has is no secret. */
static void search_file(const char *path, void *context)
{
	struct file_search *search = context;
	struct literals *literals = search->literals;
	uint32_t known = intern_count(&literals->files);

	if (search->is_found || !search->files_left || !*path || literals->bytes > MOST_BYTES)
		return;

	const uint64_t key[] = { search->process->serial, intern_hash(path, strlen(path)) };

	if (intern_add(&literals->files, key, sizeof(key)) < known)
		return;

	const struct proc *proc = &search->process->proc;
	AUTO_CLOSE int cwd = proc_resolve_cwd(proc);
	CLEANUP(source_file_deinit) struct source_file file;
	struct error ignored;

	if (source_file_read(&file, (struct source_path){ proc, cwd, path }, LARGEST_FILE,
			     &ignored))
		literals_add_text(literals, file.text, file.size);
	literals->bytes += FILE_COST + file.size;
	search->files_left--;
	search->is_found = literals_have(literals, search->pattern);
}

/* Bun names no file, so the script that it was given is all that is known. */
static void search_arguments(struct file_search *search)
{
	uint32_t known = intern_count(&search->literals->files);
	const uint64_t *serial = &search->process->serial;

	if (!search->files_left ||
	    intern_add(&search->literals->files, serial, sizeof(*serial)) < known)
		return;

	CLEANUP(proc_strings_deinit)
	struct proc_strings arguments = proc_read_strings(&search->process->proc, "cmdline");

	for (const char *word = NULL; (word = proc_strings_next(&arguments, word));)
		if (strlen(word) < PATH_MAX && !fnmatch("*.?([cm])[jt]s?(x)", word, FNM_EXTMATCH))
			search_file(word, search);
}

static bool is_literal(struct file_search *search, const struct profile *profile,
		       const struct active_function *functions, size_t count)
{
	search->is_found = literals_have(search->literals, search->pattern);
	for (size_t i = 0; i < count && !search->is_found; i++)
		search_file(profile_function(profile, call_function(profile, functions[i].call))
				    .start.path,
			    search);
	for (struct vm *vm = search->process->vms; vm && !search->is_found; vm = vm->next)
		if (vm->reader->list_files)
			vm->reader->list_files(vm, search_file, search);
	if (!search->is_found)
		search_arguments(search);
	return search->is_found;
}

void literals_name(struct literals *literals, const struct naming *naming,
		   const struct process *process, struct active_function *functions, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!functions[i].call.pattern)
			continue;

		struct file_search search = { .literals = literals,
					      .process = process,
					      .pattern = slice_of(
						      naming_pattern(naming, functions[i].call)),
					      .files_left = FILES_FOR_A_SAMPLE };

		if (is_literal(&search, naming->profile, functions, count))
			naming_show_pattern(naming, &functions[i].call, LONGEST_PATTERN);
	}
}
