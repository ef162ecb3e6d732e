/* What earlier walks have left in the frame cache never changes what a walk gives. */
#include "pipeline_rig.h"

#define DEPTH 7
#define SAMPLES 600
#define RENAMED_AT 1300

/* The saved frame pointer and return address of a frame of replay_sample()'s. */
static uint64_t *record_of(struct sample *sample, size_t frame)
{
	struct sample_section *stack = (void *)sample->data;

	return (void *)(stack->bytes + (frame + 1) * FRAME_SIZE - FRAME_RECORD_SIZE);
}

TEST(a_changed_caller_link_or_function_is_never_taken_from_an_earlier_walk)
{
	RIG(rig, NULL);
	const char *names[] = { "leaf", "middle", "root" };
	static char expected[SAMPLES][128];
	size_t functions[DEPTH] = { 0 };
	struct builder out = { 0 };
	int dump = add_dump(&rig, &out);
	uint64_t seed = 1;

	replay_log(&out, at(&rig, RENAMED_AT), 1, "other");
	for (size_t i = 0; i < SAMPLES; i++) {
		struct sample *sample = replay_sample(rig.pids[0], at(&rig, 1000 + i), DEPTH, 0);
		size_t skipped = 2 + random_below(&seed, 4 * DEPTH);
		char *end = stpcpy(expected[i], "target");

		names[1] = 1000 + i < RENAMED_AT ? "middle" : "other";
		functions[1 + random_below(&seed, DEPTH - 1)] = random_below(&seed, 3);
		for (size_t frame = 1; frame < DEPTH; frame++)
			record_of(sample, frame - 1)[1] = CODE + functions[frame] * CODE_SIZE + 1;
		if (skipped < DEPTH)
			record_of(sample, skipped - 2)[0] += FRAME_SIZE;
		for (size_t frame = DEPTH; frame-- > 0;)
			if (frame != skipped)
				end += sprintf(end, ";%s", names[functions[frame]]);
	}
	run_until(&rig, RENAMED_AT);
	flush_to(dump, &out);
	run_until(&rig, 4000);
	assert_int_equal(rig.arrivals.count, SAMPLES);
	for (size_t i = 0; i < SAMPLES; i++)
		assert_string_equal(rig.arrivals.items[i].stack, expected[i]);
}

/* A sample that waits for a log is walked as it comes, and so before older ones are named. */
TEST(samples_that_come_out_of_order_keep_their_own_names)
{
	RIG(rig, NULL);
	const uint64_t times[] = { RENAMED_AT + 100, RENAMED_AT - 100, RENAMED_AT + 101 };
	struct builder out = { 0 };
	int dump = add_dump(&rig, &out);

	replay_log(&out, at(&rig, RENAMED_AT), 2, "other");
	rig.processes[0]->poll.held_since = rig.start;
	kernel.elapsed += 2 * SECOND;
	flush_to(dump, &out);
	pipeline_turn(&rig.pipeline, -1, 0);
	for (uint32_t i = 0; i < ARRAY_SIZE(times); i++) {
		struct sample *sample = replay_sample(rig.pids[0], at(&rig, times[i]), 3, 0);

		sample->tid += i % 2;

		struct resolved_sample resolved =
			resolver_resolve(&rig.pipeline.resolver, sample, rig.processes[0]);

		note_arrival(&rig.sink, &resolved);
		assert_string_equal(rig.arrivals.items[i].stack,
				    i % 2 ? "target;root;middle;leaf" : "target;other;middle;leaf");
	}
}

RUN(REPLAY(samples_that_come_out_of_order_keep_their_own_names),
    REPLAY(a_changed_caller_link_or_function_is_never_taken_from_an_earlier_walk))
