#include "base/cleanup.h"
#include "profile/shown_names.h"
#include "runtime/runtime.h"
#include "unit.h"

struct example {
	const char *raw; /* as the runtime logs it; with a "-" first if it is in the base */
	const char *shown;
};

static uint32_t add(struct profile *profile, const char *raw, enum name_style style)
{
	bool is_base = *raw == '-';
	CLEANUP(name_deinit) struct name name = runtime_parse_name(0, raw + is_base, style);
	struct frame_source source = { .kind = FRAME_JIT,
				       .function = name.function,
				       .start = name_as_function(&name).start };
	uint32_t frame = profile_add_frame(profile, &source);

	profile_add_stack(profile, (struct stack){ .frames = &frame,
						   .depth = 1,
						   .samples = !is_base,
						   .base_samples = is_base });
	return profile_frame(profile, frame)->function;
}

static void assert_shown(enum name_style style, const struct example *examples, size_t count)
{
	CLEANUP(profile_deinit) struct profile profile;
	CLEANUP(shown_names_deinit) struct shown_names names;
	uint32_t functions[16];

	profile_init(&profile);
	for (size_t i = 0; i < count; i++)
		functions[i] = add(&profile, examples[i].raw, style);
	shown_names_init(&names, &profile);
	for (size_t i = 0; i < count; i++)
		assert_string_equal(shown_name(&names, functions[i]), examples[i].shown);
}

#define ASSERT_SHOWN(style, ...)                                     \
	do {                                                         \
		const struct example examples[] = { __VA_ARGS__ };   \
		assert_shown(style, examples, ARRAY_SIZE(examples)); \
	} while (0)

TEST(a_path_grows_only_as_far_as_it_must)
{
	ASSERT_SHOWN(NAMES_TIDY, { "JS:*list /a/users/views.js:3:1", "list a/users/views.js:3" },
		     { "JS:~list file:///a/users/views.js:3:1", "list a/users/views.js:3" },
		     { "JS:*list /b/users/views.js:3:1", "list b/users/views.js:3" },
		     { "JS:*list /a/my orders/views.js:3:1", "list my orders/views.js:3" },
		     { "JS:*list /a/superusers/views.js:3:1", "list superusers/views.js:3" },
		     { "JS:*list /views.js:3:1", "list /views.js:3" },
		     { "JS:*list views.js:3:1", "list views.js:3" },
		     { "JS:*list /c/views.js:4:1", "list views.js:4" },
		     { "JS:*show /c/views.js:3:1", "show views.js:3" });
	ASSERT_SHOWN(NAMES_TIDY, { "py::list:/a/users/views.py", "list users/views.py" },
		     { "py::list:/a/orders/views.py", "list orders/views.py" },
		     { "[JIT] list@/a/users/views.rb:3", "list users/views.rb" },
		     { "[JIT] list@/a/users/views.rb:9", "list users/views.rb" },
		     { "[JIT] list@/a/orders/views.rb:3", "list orders/views.rb" });
}

TEST(a_longer_name_does_not_become_anothers)
{
	ASSERT_SHOWN(NAMES_TIDY, { "JS:*f /a/node_modules/b/c.js:1:1", "f b/c.js:1" },
		     { "JS:*f /x/b/c.js:1:1", "f x/b/c.js:1" },
		     { "JS:*f /x/d/c.js:1:1", "f d/c.js:1" });
}

TEST(functions_on_one_line_get_their_columns)
{
	ASSERT_SHOWN(NAMES_WITH_TIERS,
		     { "JS:* /a/min.js:1:9", "(anonymous) min.js:1:9 [turbofan]" },
		     { "JS:* /a/min.js:1:80", "(anonymous) min.js:1:80 [turbofan]" },
		     { "JS:*f /a/min.js:1:40", "f min.js:1 [turbofan]" },
		     { "JS:*g :1:2", "g :1:2 [turbofan]" }, { "JS:*g :1:7", "g :1:7 [turbofan]" });
}

TEST(a_program_is_compared_with_itself_at_another_path)
{
	ASSERT_SHOWN(NAMES_TIDY, { "-JS:*f /r/41/app.js:1:1", "f app.js:1" },
		     { "JS:*f /r/42/app.js:1:1", "f app.js:1" },
		     { "-JS:*f /r/41/users/views.js:1:1", "f users/views.js:1" },
		     { "JS:*f /r/42/users/views.js:1:1", "f users/views.js:1" },
		     { "JS:*f /r/42/orders/views.js:1:1", "f orders/views.js:1" },
		     { "-JS:*g /lib/g.js:1:1", "g g.js:1" }, { "JS:*g /lib/g.js:1:1", "g g.js:1" });
}

TEST(two_files_of_one_program_are_not_taken_for_a_move)
{
	ASSERT_SHOWN(NAMES_TIDY, { "-JS:*f /a/main.js:1:1", "f main.js:1" },
		     { "JS:*f /a/main.js:1:1", "f main.js:1" },
		     { "-JS:*f /a/users/views.js:1:1", "f users/views.js:1" },
		     { "JS:*f /a/orders/views.js:1:1", "f orders/views.js:1" });
}

TEST(a_function_is_followed_to_another_line)
{
	ASSERT_SHOWN(NAMES_WITH_TIERS, { "-JS:*f /a/x.js:9:1", "f x.js:12 [turbofan]" },
		     { "JS:*f /a/x.js:12:1", "f x.js:12 [turbofan]" },
		     { "-JS:*f /a/y.js:5:1", "f y.js:5 [turbofan]" },
		     { "-JS:*f /a/x.js:20:7", "f x.js:20 [turbofan]" });
	ASSERT_SHOWN(NAMES_TIDY, { "-JS:*f /r/41/x.js:1:1", "f x.js:1" },
		     { "JS:*f /r/42/x.js:1:1", "f x.js:1" },
		     { "-JS:*g /r/41/x.js:5:1", "g x.js:8" },
		     { "JS:*g /r/42/x.js:8:1", "g x.js:8" });
}

TEST(a_namesake_is_not_taken_for_a_shift)
{
	ASSERT_SHOWN(NAMES_TIDY, { "-JS:*f /a/x.js:3:1", "f x.js:3" },
		     { "JS:*f /a/x.js:6:1", "f x.js:6" }, { "-JS:*g /a/x.js:9:1", "g x.js:9" },
		     { "JS:*g /a/x.js:9:1", "g x.js:9" });
	ASSERT_SHOWN(NAMES_TIDY, { "-JS:*f /a/x.js:3:1", "f x.js:3" },
		     { "JS:*f /a/x.js:6:1", "f x.js:6" }, { "JS:*f /a/x.js:9:1", "f x.js:9" });
}

TEST(different_functions_never_look_alike)
{
	static const char *const parts[] = { "/a", "/ba", "/a b", "/node_modules", "/[a]" };
	CLEANUP(profile_deinit) struct profile profile;
	CLEANUP(shown_names_deinit) struct shown_names names;
	CLEANUP(intern_deinit) struct intern texts = { 0 };
	uint64_t seed = 1;

	profile_init(&profile);
	for (int i = 0; i < 3000; i++) {
		char raw[256] = "JS:*f ", *end = strchr(raw, '\0');

		for (uint64_t depth = random_below(&seed, 5); depth; depth--)
			end = stpcpy(end, parts[random_below(&seed, ARRAY_SIZE(parts))]);
		snprintf(end, 32, "/%s.js:%d:%d", i % 2 ? "index" : "x", 1 + i % 3, 1 + i % 5);
		add(&profile, raw, NAMES_WITH_TIERS);
	}
	shown_names_init(&names, &profile);
	for (uint32_t id = 0; id < intern_count(&profile.frames); id++)
		assert_int_equal(
			intern_add_string(
				&texts, shown_name(&names, profile_frame(&profile, id)->function)),
			id);
	assert_true(intern_count(&texts) > 1000);
}

RUN(T(a_path_grows_only_as_far_as_it_must), T(a_longer_name_does_not_become_anothers),
    T(functions_on_one_line_get_their_columns),
    T(a_program_is_compared_with_itself_at_another_path),
    T(two_files_of_one_program_are_not_taken_for_a_move), T(a_function_is_followed_to_another_line),
    T(a_namesake_is_not_taken_for_a_shift), T(different_functions_never_look_alike))
