/* The weights of waiting threads, and the bounds on a profile's activity. */
#include "base/cleanup.h"
#include "profile/thread_order.h"
#include "sampler/wait_weights.h"
#include "unit.h"

#define START SECOND
#define PERIOD (10 * MILLISECOND)

static struct wait_weight weigh_status(struct wait_weights *weights, uint64_t tick,
				       struct thread_status status)
{
	wait_weights_begin_tick(weights, wait_weights_time(weights, tick), UINT64_MAX);

	struct tracked_thread *thread = wait_weights_find(weights, &status);
	struct wait_weight weight = wait_weights_weigh(weights, thread, &status);

	wait_weights_count(weights, thread, &status, weight);
	return weight;
}

TEST(a_long_wait_is_mostly_repeats)
{
	CLEANUP(wait_weights_deinit)
	struct wait_weights weights = { .started = START, .period = PERIOD };
	uint64_t stacks = 0, last_stack = 0;

	for (uint64_t tick = 1; tick <= 6000; tick++) {
		struct wait_weight weight =
			weigh_status(&weights, tick,
				     (struct thread_status){ .tid = 1, .kind = SAMPLE_SLEEPING });

		assert_int_equal(weight.ticks, 1);
		assert_true((tick - last_stack) * PERIOD <= SAMPLE_LONGEST_REPEAT);
		last_stack = weight.is_repeat ? last_stack : tick;
		stacks += !weight.is_repeat;
	}
	assert_in_range(stacks, 6, 10);
}

TEST(late_ticks_count_only_if_the_thread_has_stayed)
{
	CLEANUP(wait_weights_deinit)
	struct wait_weights weights = { .started = START, .period = PERIOD };
	struct thread_status status = { .tid = 1, .kind = SAMPLE_SLEEPING };

	weigh_status(&weights, 1, status);
	assert_int_equal(weigh_status(&weights, 51, status).ticks, 50);
	status.switches++;

	struct wait_weight weight = weigh_status(&weights, 101, status);

	assert_int_equal(weight.ticks, 11);
	assert_int_equal(weight.missed, 39);
}

TEST(a_runnable_thread_weighs_what_it_has_waited)
{
	CLEANUP(wait_weights_deinit)
	struct wait_weights weights = { .started = START, .period = PERIOD };
	struct thread_status status = { .tid = 1, .kind = SAMPLE_RUNNABLE, .run_delay = SECOND };
	uint64_t ticks = 0;

	for (uint64_t tick = 1; tick <= 100; tick++, status.switches++) {
		ticks += weigh_status(&weights, tick, status).ticks;
		status.run_delay += PERIOD / 4;
	}
	assert_int_equal(ticks, 25);
}

TEST(ticks_come_once_a_period_and_evenly_at_every_part_of_it)
{
	CLEANUP(wait_weights_deinit)
	struct wait_weights weights = { .started = START, .period = PERIOD };
	unsigned by_tenth[10] = { 0 };

	for (uint64_t tick = 1; tick <= 1000; tick++) {
		uint64_t due = wait_weights_next_due(&weights);

		wait_weights_begin_tick(&weights, due, UINT64_MAX);
		assert_int_equal(weights.tick, tick);
		by_tenth[(due - START) % PERIOD * 10 / PERIOD]++;
	}
	for (size_t i = 0; i < ARRAY_SIZE(by_tenth); i++)
		assert_in_range(by_tenth[i], 90, 110);
}

TEST(activity_stays_bounded_and_loses_no_sample)
{
	const uint64_t count = ACTIVITY_SPANS + 1000, spike = count / 2;
	struct activity *activity = activity_create();
	uint16_t lanes[] = { activity_add_lane(activity, "a"), activity_add_lane(activity, "b") };
	uint64_t seed = 15, in_spike = 0;

	for (uint64_t i = 0; i < count; i++)
		activity_add(
			activity,
			(struct activity_span){
				.start = START + i * MILLISECOND,
				.end = START + (i + 1) * MILLISECOND,
				.samples = 1,
				.lane = lanes[i % 2],
				.stack = i - spike < 200 ? 0 : 1 + (uint32_t)random_below(&seed, 3),
			});
	assert_true(activity->spans.count < ACTIVITY_SPANS);
	activity_coarsen(activity, 1, 1000, 0);
	assert_true(activity->spans.count <= 1000);
	assert_int_equal(activity_extent(activity).samples, count);
	for (size_t i = 0; i < activity->spans.count; i++) {
		const struct activity_span *span = &activity->spans.items[i];

		assert_int_equal(span->lane, ACTIVITY_OTHERS);
		if (!span->stack) {
			assert_true(span->start >= START + spike * MILLISECOND);
			assert_true(span->end <= START + (spike + 200) * MILLISECOND);
			in_spike += span->samples;
		}
	}
	assert_int_equal(in_spike, 200);
	activity_destroy(activity);
}

TEST(a_late_status_comes_after_the_samples_that_its_weight_covers)
{
	const struct activity_span running = { START + 5 * PERIOD, START + 6 * PERIOD, 1, 0 };
	const struct activity_span late = { START, START + 9 * PERIOD, 9, 1 };
	CLEANUP(profile_deinit) struct profile profile;
	CLEANUP(thread_order_deinit) struct thread_order order;

	profile_init(&profile);
	profile.activity = activity_create();
	profile.activity->is_recorded = true;
	activity_add(profile.activity, late);
	activity_add(profile.activity, running);
	thread_order_init(&order, &profile);
	assert_int_equal(order.threads.items[0].spans[0].stack, running.stack);
	assert_int_equal(order.threads.items[0].spans[1].stack, late.stack);
}

RUN(T(ticks_come_once_a_period_and_evenly_at_every_part_of_it),
    T(a_late_status_comes_after_the_samples_that_its_weight_covers),
    T(a_long_wait_is_mostly_repeats), T(late_ticks_count_only_if_the_thread_has_stayed),
    T(a_runnable_thread_weighs_what_it_has_waited), T(activity_stays_bounded_and_loses_no_sample))
