#include "base/cleanup.h"
#include "output/format.h"
#include "unit.h"

/* `frames` is names with "|" between; one that starts with "*" is JIT code. */
static void add(struct profile *profile, const char *frames, uint64_t samples)
{
	AUTO_FREE char *copy = alloc_string(frames);
	uint32_t ids[8];
	size_t depth = 0;

	for (char *rest = copy, *name; (name = strsep(&rest, "|")); depth++) {
		enum frame_kind kind = *name == '*' ? FRAME_JIT : FRAME_NATIVE;

		ids[depth] = profile_add_frame(
			profile, &(struct frame_source){ .kind = depth ? kind : FRAME_PROCESS,
							 .function = name + (*name == '*') });
	}
	profile_add_stack(profile,
			  (struct stack){ .frames = ids, .depth = depth, .samples = samples });
}

static void assert_written(struct profile *profile, const struct format *format,
			   const char *expected)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	format->write(out, profile);
	fclose(out);
	profile_deinit(profile);
	assert_string_equal(text, expected);
}

TEST(folded_lines_are_escaped_then_merged_and_sorted)
{
	struct profile profile;

	profile_init(&profile);
	add(&profile, "app|*a;b", 1);
	add(&profile, "app|f|g", 2);
	add(&profile, "app|f2", 3);
	add(&profile, "app|f", 4);
	add(&profile, "app|*a:b", 5);
	add(&profile, "app|x\ny\xff", 6);
	add(&profile, "\n|f", 7);
	assert_written(&profile, &format_folded,
		       "[unknown];f 7\napp;a:b_[j] 6\napp;f 4\napp;f2 3\napp;f;g 2\napp;x y� 6\n");
}

TEST(top_counts_a_recursive_function_once)
{
	struct profile profile;

	profile_init(&profile);
	add(&profile, "app|main|*f|*f", 3);
	add(&profile, "app|main", 1);
	assert_written(&profile, &format_top,
		       "   SELF   TOTAL  SAMPLES  KIND    FUNCTION\n"
		       " 75.00%  75.00%        3  jit     f\n"
		       " 25.00% 100.00%        1  native  main\n");
}

RUN(T(folded_lines_are_escaped_then_merged_and_sorted), T(top_counts_a_recursive_function_once))
