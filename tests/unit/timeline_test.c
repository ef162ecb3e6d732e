/* The timeline against a model that keeps every range and looks at them all. */
#include "jit/timeline.h"
#include "target/address_space.h"
#include "unit.h"

#define RANGES 600
#define ADDRESSES 200

struct model {
	struct timeline_range ranges[RANGES];
	struct timeline_item items[RANGES];
	size_t count;
};

static void keep(struct timeline_item *item)
{
}

static const struct timeline_item *model_find(const struct model *model, uint64_t address,
					      uint64_t time, bool take_later)
{
	const struct timeline_range *past = NULL, *later = NULL;

	for (const struct timeline_range *r = model->ranges; r < model->ranges + model->count;
	     r++) {
		if (address < r->start || address >= r->end)
			continue;
		if (r->since <= time && (!past || r->since >= past->since))
			past = r;
		if (r->since > time && r->item && (!later || r->since < later->since))
			later = r;
	}
	if (past && past->item)
		return past->item;
	return later && take_later ? later->item : NULL;
}

static void add_random(struct timeline *timeline, struct model *model, uint64_t *seed,
		       uint64_t since)
{
	struct timeline_range *range = &model->ranges[model->count];

	range->start = random_below(seed, ADDRESSES);
	range->end = range->start + 1 + random_below(seed, random_below(seed, 8) ? 8 : 80);
	range->since = since;
	range->item = random_below(seed, 6) ? &model->items[model->count] : NULL;
	model->count++;
	timeline_add(timeline, range->start, range->end, since, range->item);
}

static void finish(struct timeline *timeline, const struct model *model)
{
	timeline_deinit(timeline);
	for (size_t i = 0; i < model->count; i++)
		assert_int_equal(model->items[i].references, 0);
}

TEST(ranges_in_any_order)
{
	for (uint64_t round = 0; round < 20; round++) {
		struct model model = { 0 };
		struct timeline timeline;
		uint64_t seed = round;

		timeline_init(&timeline, keep);
		while (model.count < RANGES) {
			add_random(&timeline, &model, &seed, random_below(&seed, 100));
			for (int i = 0; i < 5; i++) {
				uint64_t at = random_below(&seed, ADDRESSES),
					 time = random_below(&seed, 101);

				assert_ptr_equal(timeline_find(&timeline, at, time).item,
						 model_find(&model, at, time, true));
			}
		}
		finish(&timeline, &model);
	}
}

TEST(the_horizon_changes_no_answer_from_it_on_nor_at_a_pin)
{
	for (uint64_t round = 0; round < 20; round++) {
		struct model model = { 0 };
		struct timeline timeline;
		uint64_t seed = round, pin = 100 + 10 * round;

		timeline_init(&timeline, keep);
		timeline_pin(&timeline, pin);
		for (uint64_t now = 0; now < RANGES; now++) {
			uint64_t at = random_below(&seed, ADDRESSES),
				 time = now + random_below(&seed, 40);

			add_random(&timeline, &model, &seed, now + random_below(&seed, 30));
			timeline_advance(&timeline, now + 5);
			assert_ptr_equal(timeline_find(&timeline, at, time + 5).item,
					 model_find(&model, at, time + 5, true));
			assert_ptr_equal(timeline_find_past(&timeline, at, pin).item,
					 model_find(&model, at, pin, false));
		}
		assert_true(timeline.count < RANGES / 2);
		finish(&timeline, &model);
	}
}

TEST(reuse_takes_no_more_memory_as_time_goes_on)
{
	struct timeline_item item = { 0 };
	struct timeline timeline;

	timeline_init(&timeline, keep);
	for (uint64_t now = 1000; now < 100000; now++) {
		timeline_add(&timeline, now % 64 * 100, now % 64 * 100 + 50 + now % 7, now, &item);
		timeline_advance(&timeline, now - 500);
	}
	assert_true(timeline.nodes.count < 1000);
	assert_true(timeline.unsettled.count < 1100);
	timeline_deinit(&timeline);
}

TEST(a_copy_holds_only_the_past)
{
	struct timeline_item old = { 0 }, new = { 0 };
	struct timeline source, copy;

	timeline_init(&source, keep);
	timeline_init(&copy, keep);
	timeline_add(&source, 10, 20, 1, &old);
	timeline_add(&source, 10, 20, 5, &new);
	timeline_copy(&copy, &source, 3);
	timeline_deinit(&source);
	assert_ptr_equal(timeline_find(&copy, 15, 9).item, &old);
	timeline_deinit(&copy);
}

TEST(a_search_for_a_variable_passes_over_mappings_that_were_forgotten)
{
	struct timeline space;
	uint64_t address;

	address_space_init(&space);
	timeline_add(&space, 0x1000, 0x2000, 1, NULL);
	assert_false(address_space_find_variable(&space, "libc.", "stdout", &address));
	timeline_deinit(&space);
}

RUN(T(a_search_for_a_variable_passes_over_mappings_that_were_forgotten), T(ranges_in_any_order),
    T(the_horizon_changes_no_answer_from_it_on_nor_at_a_pin),
    T(reuse_takes_no_more_memory_as_time_goes_on), T(a_copy_holds_only_the_past))
