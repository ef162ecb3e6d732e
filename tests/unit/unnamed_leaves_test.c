#include "unit.h"

#include "base/cleanup.h"
#include "view/unnamed_leaves.h"

static const struct frame_source named = { .kind = FRAME_NATIVE, .function = "work" };
static const struct frame_source generated = { .kind = FRAME_NATIVE,
					       .function = "[unknown]",
					       .is_unnamed = true };
static const struct frame_source stripped = {
	.kind = FRAME_NATIVE, .function = "[libz.so]", .is_unnamed = true, .module = "/lib/libz.so"
};
static const struct frame_source interpreter = { .kind = FRAME_NATIVE,
						 .function = "[python3.11]",
						 .is_unnamed = true,
						 .module = "/usr/bin/python3.11" };
static const struct frame_source in_python = { .kind = FRAME_JIT, .function = "serve" };
static const struct frame_source kernel = { .kind = FRAME_KERNEL };
static const struct frame_source sleeping = { .kind = FRAME_STATE, .function = "[sleeping]" };

#define ADD(leaves, samples, ...) \
	add(leaves, samples, (const struct frame_source *[]){ __VA_ARGS__, NULL })

/* Each stack comes in a profile of its own, as windows do. */
static void add(struct unnamed_leaves *leaves, uint64_t samples,
		const struct frame_source *const *sources)
{
	CLEANUP(profile_deinit) struct profile profile;
	uint32_t frames[8];
	struct stack stack = { .frames = frames, .samples = samples };

	profile_init(&profile);

	struct label runtime = { .key = profile_add_name(&profile, LABEL_RUNTIME),
				 .value = profile_add_name(&profile, "python") };

	stack.labels = profile_add_labels(&profile, &runtime, 1);
	frames[stack.depth++] = profile_add_frame(
		&profile, &(struct frame_source){ .kind = FRAME_PROCESS, .function = "worker" });
	for (; *sources; sources++)
		frames[stack.depth++] = profile_add_frame(&profile, *sources);
	profile_add_stack(&profile, stack);
	unnamed_leaves_add(leaves, &profile);
}

static void check_line(const struct unnamed_leaves *leaves, bool is_explained, const char *part)
{
	AUTO_FREE char *line = unnamed_leaves_describe(leaves, is_explained);

	if (part ? !line || !strstr(line, part) : line != NULL)
		fail_msg("got %s", line ? line : "no line");
}

static void check(const struct unnamed_leaves *leaves, const char *part)
{
	check_line(leaves, false, part);
}

TEST(the_biggest_cause_is_blamed)
{
	CLEANUP(unnamed_leaves_deinit) struct unnamed_leaves leaves = { 0 };

	ADD(&leaves, 50, &generated, &named);
	ADD(&leaves, 30, &named, &generated);
	ADD(&leaves, 20, &named, &stripped);
	check(&leaves, "in 50.0% of samples: 30.0% are in code in python that");
	ADD(&leaves, 100, &stripped, &kernel, &sleeping);
	check(&leaves, "in 75.0% of samples: 60.0% are in /lib/libz.so, which lacks symbols; ");
}

TEST(kernel_frames_are_not_the_running_function)
{
	CLEANUP(unnamed_leaves_deinit) struct unnamed_leaves leaves = { 0 };

	ADD(&leaves, 50, &named, &kernel);
	ADD(&leaves, 50, &kernel, &sleeping);
	check(&leaves, NULL);
}

TEST(a_few_are_not_worth_a_line)
{
	CLEANUP(unnamed_leaves_deinit) struct unnamed_leaves leaves = { 0 };

	check(&leaves, NULL);
	ADD(&leaves, 4, &generated);
	check(&leaves, NULL);
	ADD(&leaves, 1, &generated);
	ADD(&leaves, 95, &named);
	check(&leaves, "in 5.0% of samples");
	ADD(&leaves, 1, &named);
	check(&leaves, NULL);
}

TEST(a_file_with_many_unnamed_callers_is_blamed)
{
	CLEANUP(unnamed_leaves_deinit) struct unnamed_leaves leaves = { 0 };

	ADD(&leaves, 10, &stripped, &stripped, &named);
	check(&leaves, NULL);
	ADD(&leaves, 10, &stripped, &stripped, &stripped, &stripped, &named);
	check(&leaves, "75.0% of frames are unnamed ones in /lib/libz.so, which lacks symbols; ");
}

TEST(the_cure_depends_on_whose_file_it_is)
{
	const char *cases[][2] = {
		{ "/usr/lib/dotnet/libcoreclr.so", "DEBUGINFOD_URLS" },
		{ "/usr/share/dotnet/libcoreclr.so", "dotnet-symbol" },
		{ "/usr/local/bin/app", "a build that is not stripped" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(unnamed_leaves_deinit) struct unnamed_leaves leaves = { 0 };
		struct frame_source frame = stripped;

		frame.module = cases[i][0];
		ADD(&leaves, 10, &in_python, &frame);
		check(&leaves, cases[i][1]);
	}
}

TEST(native_code_comes_last_where_the_language_is_named)
{
	CLEANUP(unnamed_leaves_deinit) struct unnamed_leaves leaves = { 0 };

	ADD(&leaves, 50, &interpreter, &interpreter, &in_python, &interpreter, &interpreter);
	check(&leaves, NULL);
	ADD(&leaves, 40, &in_python, &stripped);
	check(&leaves, "functions have names, but native code is unnamed in 44.4% of samples");
	ADD(&leaves, 10, &in_python, &generated);
	check(&leaves, "the running function is unnamed in 10.0% of samples: 10.0% are in code");
}

TEST(symbols_are_no_cure_for_a_language_that_is_not_named)
{
	CLEANUP(unnamed_leaves_deinit) struct unnamed_leaves leaves = { 0 };

	ADD(&leaves, 50, &interpreter, &interpreter, &interpreter, &interpreter);
	ADD(&leaves, 10, &generated);
	check(&leaves, "python3.11, and the functions that it runs have no names; check with");
	check_line(&leaves, true, NULL);
	ADD(&leaves, 40, &interpreter, &stripped);
	check_line(&leaves, true, "in 40.0% of samples: 40.0% are in /lib/libz.so");
}

RUN(T(the_biggest_cause_is_blamed), T(kernel_frames_are_not_the_running_function),
    T(a_few_are_not_worth_a_line), T(a_file_with_many_unnamed_callers_is_blamed),
    T(the_cure_depends_on_whose_file_it_is), T(native_code_comes_last_where_the_language_is_named),
    T(symbols_are_no_cure_for_a_language_that_is_not_named))
