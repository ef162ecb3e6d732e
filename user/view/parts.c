#include "view/parts.h"

#include <regex.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "runtime/runtime.h"

#define GO_COLLECTORS "runtime\\.(gcBgMarkWorker|gcAssistAlloc|bgsweep)"
/* What is named, or in no file, or in the C library, which is at the root of every stack. */
#define NOT_FILES "^([^[]|\\[(unknown|native frames|vdso|libc[.-]|libpthread|ld-)|.*\\.dll]$)"

static void demote_unmarked(uint8_t *parts, const struct profile *profile,
			    const struct boxes *boxes)
{
	AUTO_FREE char *marks = alloc_zeroed(boxes->all.count, 1);
	bool has_any = false;

	for (size_t id = 0; id < boxes->all.count; id++)
		FOR_EACH_RUNTIME(runtime)
			if (runtime->signs.entry &&
			    text_after(boxes->all.items[id].label, runtime->signs.entry)) {
				marks[id] = runtime->signs.mark;
				has_any = true;
			}
	for (uint32_t id = 0; has_any && id < profile_stack_count(profile); id++) {
		struct stack stack = profile_stack(profile, id);
		char mark = 0;

		for (size_t depth = 0; depth < stack.depth; depth++) {
			uint32_t box = stack_box(boxes, &stack, depth);

			if (marks[box])
				mark = marks[box];
			else if (mark && parts[box] == PART_LANGUAGE &&
				 !boxes->all.items[box].role &&
				 !strchr(profile_name(profile, boxes->all.items[box].function),
					 mark))
				parts[box] = PART_NONE;
		}
	}
}

/* Compiles what every runtime has at that offset in its signs, with `first` as one choice more. */
static void compile_signs(regex_t *pattern, size_t offset, const char *first)
{
	AUTO_FREE char *text = alloc_printf("^(%s)", first);

	FOR_EACH_RUNTIME(runtime) {
		const char *own = *(const char *const *)((const char *)&runtime->signs + offset);
		AUTO_FREE char *before = text;

		text = alloc_printf("%.*s%s%s)", (int)strlen(before) - 1, before, own ? "|" : "",
				    own ?: "");
	}
	if (regcomp(pattern, text, REG_EXTENDED | REG_NOSUB))
		alloc_fail();
}

static bool matches(const regex_t *pattern, const char *name)
{
	return !regexec(pattern, name, 0, NULL, 0);
}

static void find_stripped_runtimes(uint8_t *parts, const struct profile *profile,
				   const struct boxes *boxes, const bool *is_unnamed_file)
{
	for (uint32_t id = 0; id < profile_stack_count(profile); id++) {
		struct stack stack = profile_stack(profile, id);
		bool calls_language = false;

		for (size_t depth = stack.depth; depth--;) {
			uint32_t box = stack_box(boxes, &stack, depth);

			calls_language |= parts[box] == PART_LANGUAGE;
			if (calls_language && is_unnamed_file[box])
				parts[box] = PART_STRIPPED;
		}
	}
}

uint8_t *parts_find(const struct profile *profile, const struct boxes *boxes)
{
	uint8_t *parts = alloc_zeroed(boxes->all.count, 1);
	AUTO_FREE bool *is_unnamed_file = alloc_zeroed(boxes->all.count, sizeof(bool));
	regex_t routines, collectors, background, compilers, not_files;

	compile_signs(&routines, offsetof(struct name_signs, routines), "$");
	compile_signs(&collectors, offsetof(struct name_signs, collectors), GO_COLLECTORS);
	compile_signs(&background, offsetof(struct name_signs, background_collectors), "$");
	compile_signs(&compilers, offsetof(struct name_signs, compilers), "$");
	if (regcomp(&not_files, NOT_FILES, REG_EXTENDED | REG_NOSUB))
		alloc_fail();
	for (size_t id = 0; id < boxes->all.count; id++) {
		const struct box *box = &boxes->all.items[id];
		const char *name = profile_name(profile, box->function);
		bool is_code = box->kind == FRAME_NATIVE || box->kind == FRAME_JIT;

		if (box->kind == FRAME_JIT &&
		    (box->role ? box->role != ROLE_RUNTIME : !matches(&routines, name)))
			parts[id] = PART_LANGUAGE;
		else if (is_code && matches(&collectors, name))
			parts[id] = PART_COLLECTOR;
		else if (is_code && matches(&background, name))
			parts[id] = PART_BACKGROUND_COLLECTOR;
		else if (box->kind == FRAME_NATIVE && matches(&compilers, name))
			parts[id] = PART_COMPILER;
		else
			is_unnamed_file[id] =
				box->kind == FRAME_NATIVE && !matches(&not_files, name);
	}
	regfree(&routines);
	regfree(&collectors);
	regfree(&background);
	regfree(&compilers);
	regfree(&not_files);
	demote_unmarked(parts, profile, boxes);
	find_stripped_runtimes(parts, profile, boxes, is_unnamed_file);
	return parts;
}
