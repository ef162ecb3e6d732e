/* When code that can be freed may name a sample. */
#include "base/clock.h"
#include "runtimes/dotnet/lifetimes.h"
#include "unit/unit.h"

#define SAMPLED (100 * SECOND)

static bool confirms(struct dotnet_lifetimes *lifetimes, uint64_t lateness)
{
	lifetimes->sampled = SAMPLED;
	return dotnet_confirm(lifetimes, &(struct dotnet_lifetime){ .first = SAMPLED + lateness });
}

TEST(new_code_that_is_read_late_is_believed_only_in_a_calm_process)
{
	struct vm vm = { 0 };
	struct dotnet_lifetimes lifetimes = { &vm, .looked = SAMPLED - 2 * SECOND };

	dotnet_note_new_heap(&lifetimes);
	assert_true(confirms(&lifetimes, 30 * MILLISECOND));
	assert_false(confirms(&lifetimes, SECOND));

	dotnet_note_freed(&lifetimes);
	assert_true(vm.restless_until > SAMPLED);
	assert_false(confirms(&lifetimes, 2 * MILLISECOND));
	assert_true(confirms(&lifetimes, MILLISECOND / 2));

	vm.restless_until = 0;
	lifetimes = (struct dotnet_lifetimes){ &vm, .looked = SAMPLED + 30 * MILLISECOND };
	dotnet_note_new_heap(&lifetimes);
	assert_false(confirms(&lifetimes, 30 * MILLISECOND));
}

TEST(a_reading_speaks_for_the_samples_before_it_and_no_later_one)
{
	struct clock clock = { 0 };
	struct vm_context context = { .clock = &clock };
	struct dotnet_lifetimes lifetimes = { &(struct vm){ .context = &context } };
	struct dotnet_lifetime lifetime = { 0 };
	uint64_t earlier = clock_now(&clock);

	dotnet_lifetimes_move_to(&lifetimes, earlier - 1);
	assert_false(dotnet_has_lasted(&lifetimes, &lifetime));
	dotnet_note_read(&lifetimes, &lifetime);
	dotnet_lifetimes_move_to(&lifetimes, earlier);
	assert_true(dotnet_has_lasted(&lifetimes, &lifetime));
	dotnet_lifetimes_move_to(&lifetimes, clock_now(&clock) + 1);
	assert_false(dotnet_has_lasted(&lifetimes, &lifetime));
}

TEST(young_code_that_looks_the_same_after_a_pause_does_not_vouch_for_the_pause)
{
	struct clock clock = { 0 };
	struct vm_context context = { .clock = &clock };
	struct dotnet_lifetimes lifetimes = { &(struct vm){ .context = &context } };
	uint64_t paused = clock_now(&clock) - SECOND;
	struct dotnet_lifetime young = { paused - MILLISECOND, paused - MILLISECOND, paused };
	struct dotnet_lifetime old = { 1, 1, paused + 1000 * SECOND };

	dotnet_lifetimes_move_to(&lifetimes, paused + SECOND / 2);
	dotnet_note_read(&lifetimes, &young);
	assert_false(dotnet_confirm(&lifetimes, &young));

	clock.offset -= 1001 * (int64_t)SECOND;
	dotnet_lifetimes_move_to(&lifetimes, old.last + SECOND / 2);
	dotnet_note_read(&lifetimes, &old);
	assert_true(dotnet_confirm(&lifetimes, &old));
}

RUN(T(young_code_that_looks_the_same_after_a_pause_does_not_vouch_for_the_pause),
    T(new_code_that_is_read_late_is_believed_only_in_a_calm_process),
    T(a_reading_speaks_for_the_samples_before_it_and_no_later_one))
