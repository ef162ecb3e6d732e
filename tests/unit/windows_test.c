/* Whole recordings, cut into windows, on made-up samples and a fake clock. */
#include "base/cleanup.h"
#include "record/recording.h"
#include "replay.h"

#define SPACING (10 * MILLISECOND)

/* It stands in for the thread that stores windows. */
struct window_writer {
	ARRAY(struct profile) windows;
	ARRAY(uint64_t) closed; /* when each was handed over */
};

bool window_writer_start(struct window_writer *writer, struct error *error)
{
	return true;
}

void window_writer_add(struct window_writer *writer, struct profile window, size_t processes)
{
	*array_add(&writer->windows) = window;
	*array_add(&writer->closed) = replay_now();
}

struct run {
	bool has_passing_threads; /* each sample is of a new one, and no stacks are kept */
	struct window_writer writer;
	struct profile total;
	uint64_t start;
};

static void run_deinit(struct run *run)
{
	for (size_t i = 0; i < run->writer.windows.count; i++)
		profile_deinit(&run->writer.windows.items[i]);
	array_free(&run->writer.windows);
	array_free(&run->writer.closed);
	profile_deinit(&run->total);
}

/* Records one-second windows of a process that is busy for the first `busy` of `duration`. */
static void record(struct run *run, uint64_t duration, uint64_t busy)
{
	pid_t pid = replay_add_child();
	struct recording_options options = {
		.pipeline = { .sampling.frequency = SECOND / SPACING,
			      .resolving = { .max_depth = 8,
					     .by_thread = run->has_passing_threads } },
		.windows = { .interval = SECOND,
			     .writer = &run->writer,
			     .keeps_stacks = !run->has_passing_threads },
		.console = &(struct console){ .real = -1 },
		.pids = { .items = &pid, .count = 1 },
		.duration = duration,
	};
	struct error error;

	run->start = replay_stop_clocks();
	profile_init(&run->total);
	/* With generated code and no log, each sample would wait for a second. */
	replay_map(pid, run->start, CODE, "");
	for (uint64_t time = 0; time < busy; time += SPACING)
		replay_sample(pid, run->start + time, 2, 0)->tid += (uint32_t)(time / SPACING);

	struct recording *recording = recording_create(&options, &run->total, &error);

	assert_non_null(recording);
	recording_run(recording);
	recording_destroy(recording);
}

TEST(each_sample_is_in_the_window_of_its_own_time)
{
	CLEANUP(run_deinit) struct run run = { 0 };

	record(&run, 3500 * MILLISECOND, 3500 * MILLISECOND);
	assert_int_equal(run.writer.windows.count, 4);
	for (size_t i = 0; i < 4; i++) {
		const struct profile *window = &run.writer.windows.items[i];

		assert_int_equal(window->started, run.total.started + i * SECOND);
		assert_int_equal(window->duration, i < 3 ? SECOND : SECOND / 2);
		assert_int_equal(window->samples, window->duration / SPACING);
		assert_int_equal(profile_stack_count(window), 1);

		struct stack stack = profile_stack(window, 0);

		assert_string_equal(profile_label(window, &stack, LABEL_COMM), "target");
	}
	assert_int_equal(run.total.samples, 350);
	assert_int_equal(run.total.duration, 3500 * MILLISECOND);
}

TEST(a_window_is_handed_over_when_it_ends_even_if_it_is_empty)
{
	CLEANUP(run_deinit) struct run run = { 0 };

	record(&run, 3 * SECOND, SECOND);
	assert_int_equal(run.writer.windows.count, 3);
	for (size_t i = 0; i < 3; i++) {
		uint64_t end = run.start + (i + 1) * SECOND;

		assert_in_range(run.writer.closed.items[i], end, end + SECOND / 4);
		assert_int_equal(run.writer.windows.items[i].samples, i ? 0 : 100);
	}
}

TEST(a_dropped_sample_is_counted_in_one_window_and_in_the_total)
{
	CLEANUP(run_deinit) struct run run = { 0 };

	kernel.dropped = 7;
	kernel.dropped_in[0] = 5;
	record(&run, 2 * SECOND, SECOND);
	assert_int_equal(run.writer.windows.items[0].dropped, 5);
	assert_int_equal(run.writer.windows.items[1].dropped, 2);
	assert_int_equal(run.total.dropped, 7);
}

TEST(stale_names_are_dropped_between_windows)
{
	CLEANUP(run_deinit) struct run run = { .has_passing_threads = true };

	record(&run, 120 * SECOND, 120 * SECOND);
	assert_int_equal(run.total.samples, 12000);
	assert_in_range(intern_count(&run.total.frames), 0, 6000);
	for (size_t i = 0; i < run.writer.windows.count; i++) {
		const struct profile *window = &run.writer.windows.items[i];
		struct stack stack = profile_stack(window, 0);

		assert_string_equal(profile_label(window, &stack, LABEL_COMM), "target");
		assert_int_equal(profile_stack_count(window), 100);
	}
}

RUN(REPLAY(stale_names_are_dropped_between_windows),
    REPLAY(each_sample_is_in_the_window_of_its_own_time),
    REPLAY(a_window_is_handed_over_when_it_ends_even_if_it_is_empty),
    REPLAY(a_dropped_sample_is_counted_in_one_window_and_in_the_total))
