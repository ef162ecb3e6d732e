/* What is sent of a window, and what the answer means. */
#include "base/cleanup.h"
#include "export/endpoint.h"
#include "export/pyroscope_stacks.h"
#include "unit.h"

struct sample_text {
	const char *comm, *thread, *runtime, *service;
	uint32_t pid;
	size_t depth; /* the functions are f0 at the root, f1 and so on */
};

static uint32_t frame_of(struct profile *window, enum frame_kind kind, const char *name)
{
	return profile_add_frame(window, &(struct frame_source){ .kind = kind, .function = name });
}

static void add_sample(struct profile *window, struct sample_text text)
{
	AUTO_FREE uint32_t *frames = alloc_zeroed(text.depth + 2, sizeof(*frames));
	const struct label labels[] = {
		{ profile_add_name(window, LABEL_RUNTIME),
		  profile_add_name(window, text.runtime ? text.runtime : "jvm") },
		{ profile_add_name(window, LABEL_SERVICE),
		  profile_add_name(window, text.service ? text.service : "api") },
	};
	struct stack stack = { .frames = frames, .pid = text.pid, .samples = 1 };

	stack.labels = profile_add_labels(window, labels, ARRAY_SIZE(labels));
	frames[stack.depth++] = frame_of(window, FRAME_PROCESS, text.comm);
	if (text.thread)
		frames[stack.depth++] = frame_of(window, FRAME_THREAD, text.thread);
	for (size_t i = 0; i < text.depth; i++) {
		AUTO_FREE char *name = alloc_printf("f%zu", i);

		frames[stack.depth++] = frame_of(window, FRAME_JIT, name);
	}
	profile_add_stack(window, stack);
}

static void assert_frames(const struct profile *window, uint32_t id, size_t depth, const char *root,
			  const char *leaf)
{
	struct stack stack = profile_stack(window, id);

	assert_int_equal(stack.depth, depth);
	assert_string_equal(profile_name(window, profile_frame(window, stack.frames[0])->function),
			    root);
	assert_string_equal(
		profile_name(window, profile_frame(window, stack.frames[depth - 1])->function),
		leaf);
}

TEST(a_deep_stack_keeps_its_leaf_and_says_that_it_was_cut)
{
	CLEANUP(profile_deinit) struct profile window;

	profile_init(&window);
	add_sample(&window, (struct sample_text){ "java", "main/1", .depth = 1000 });
	add_sample(&window, (struct sample_text){ "java", "main/1", .depth = 1001 });
	add_sample(&window, (struct sample_text){ "java" });
	pyroscope_stacks_reduce(&window);
	assert_frames(&window, 0, 1000, "f0", "f999");
	assert_frames(&window, 1, 1000, TRUNCATED_NAME, "f1000");
	assert_frames(&window, 2, 1, TRUNCATED_NAME, TRUNCATED_NAME);
}

TEST(pids_and_the_numbers_of_threads_make_no_series)
{
	CLEANUP(series_limit_deinit) struct series_limit series = { 0 };
	CLEANUP(profile_deinit) struct profile window;

	profile_init(&window);
	add_sample(&window, (struct sample_text){ "a/b", "io/2/71", .pid = 70, .depth = 1 });
	add_sample(&window, (struct sample_text){ "a/b", "io/2/81", .pid = 80, .depth = 1 });
	add_sample(&window, (struct sample_text){ "kworker/0:1", NULL, "kernel", "kernel", 7, 1 });
	add_sample(&window, (struct sample_text){ "kworker/3:2", NULL, "kernel", "kernel", 8, 1 });

	CLEANUP(pyroscope_requests_deinit)
	struct pyroscope_requests requests = pyroscope_requests_make(&window, &series, 0);

	assert_int_equal(profile_stack_count(&window), 2);
	assert_int_equal(window.samples, 4);
	assert_string_equal(requests.all.items[0].name, "api{runtime=jvm,comm=a/b,thread=io/2}");
	assert_string_equal(requests.all.items[1].name, "kernel{runtime=kernel,comm=kworker}");
}

static void assert_sent_as(struct series_limit *series, uint64_t now, const char *comm,
			   const char *name)
{
	CLEANUP(profile_deinit) struct profile window;

	profile_init(&window);
	add_sample(&window, (struct sample_text){ comm, .depth = 1 });

	CLEANUP(pyroscope_requests_deinit)
	struct pyroscope_requests requests = pyroscope_requests_make(&window, series, now);

	assert_string_equal(requests.all.items[0].name, name);
}

TEST(label_sets_are_bounded_across_windows_and_idle_ones_make_way)
{
	CLEANUP(series_limit_deinit) struct series_limit series = { 0 };
	CLEANUP(profile_deinit) struct profile window;

	profile_init(&window);
	for (int i = 0; i < SERIES_MAX_LABEL_SETS; i++) {
		AUTO_FREE char *comm = alloc_printf("job%d", i);

		add_sample(&window, (struct sample_text){ comm, .depth = 1 });
	}

	CLEANUP(pyroscope_requests_deinit)
	struct pyroscope_requests requests = pyroscope_requests_make(&window, &series, 0);

	assert_int_equal(requests.all.count, 1);
	assert_sent_as(&series, SERIES_LIFETIME, "late", "api{runtime=jvm}");
	assert_sent_as(&series, SERIES_LIFETIME, "job7", "api{runtime=jvm,comm=job7}");
	assert_sent_as(&series, SERIES_LIFETIME + 1, "late", "api{runtime=jvm,comm=late}");
	assert_int_equal(series.label_sets.all.count, SERIES_MAX_LABEL_SETS);
}

TEST(services_beyond_the_bound_share_a_name_but_not_a_time)
{
	CLEANUP(series_limit_deinit) struct series_limit series = { 0 };
	CLEANUP(profile_deinit) struct profile window;

	profile_init(&window);
	for (int i = 0; i < SERIES_MAX_SERVICES + 3; i++) {
		AUTO_FREE char *name = alloc_printf("s%03d", i);

		add_sample(&window, (struct sample_text){ name, .service = name, .depth = 1 });
	}

	CLEANUP(pyroscope_requests_deinit)
	struct pyroscope_requests requests = pyroscope_requests_make(&window, &series, 0);
	const struct pyroscope_request *rest = requests.all.items + SERIES_MAX_SERVICES;

	assert_string_equal(rest[-1].name, "s249{runtime=jvm,comm=s249}");
	for (size_t i = 0; i < 3; i++) {
		assert_string_equal(rest[i].name, "other{runtime=jvm}");
		assert_int_equal(rest[i].from, i * MILLISECOND);
	}
}

TEST(a_422_gets_a_few_tries_unless_it_is_for_a_limit)
{
	assert_int_equal(endpoint_verdict(422, "failed resource_exhausted: push rate limit"),
			 POST_TRY_AGAIN);
	assert_int_equal(endpoint_verdict(422, "failed unavailable"), POST_TRY_A_FEW_TIMES);
	assert_int_equal(endpoint_verdict(400, "name"), POST_REFUSED);
}

RUN(T(a_422_gets_a_few_tries_unless_it_is_for_a_limit),
    T(a_deep_stack_keeps_its_leaf_and_says_that_it_was_cut),
    T(pids_and_the_numbers_of_threads_make_no_series),
    T(label_sets_are_bounded_across_windows_and_idle_ones_make_way),
    T(services_beyond_the_bound_share_a_name_but_not_a_time))
