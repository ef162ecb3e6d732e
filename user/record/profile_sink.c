#include "record/profile_sink.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "profile/merge.h"

/* Where a sample was counted. */
struct tally {
	uint32_t stack; /* without the label `holder` */
	uint16_t lane;	/* in the activity */
};

static uint16_t find_lane(struct profile_sink *sink, const struct resolved_sample *sample)
{
	struct lane_key key = { .tid = sample->tid, .has_tasks = sample->kind == SAMPLE_AWAITING };

	memcpy(key.name, sample->thread_name, sizeof(key.name));
	if (memcmp(&key, &sink->last_thread, sizeof(key)) != 0) {
		AUTO_FREE char *name = alloc_printf(THREAD_NAME_FORMAT "%s", key.name, key.tid,
						    key.has_tasks ? " tasks" : "");
		AUTO_FREE char *clean = text_clean(name);

		sink->last_thread = key;
		sink->last_lane = activity_add_lane(sink->activity, clean);
	}
	return sink->last_lane;
}

static struct tally add_new(struct profile_sink *sink, const struct resolved_sample *sample)
{
	struct stack stack = {
		.frames = sample->frames,
		.depth = sample->depth,
		.pid = sample->pid,
		.labels = sample->labels,
	};
	struct tally tally = {
		.stack = profile_add_stack(sink->profile, stack),
		.lane = sink->activity ? find_lane(sink, sample) : ACTIVITY_OTHERS,
	};

	if (resolved_sample_may_repeat(sample))
		wait_table_note(&sink->waits, sample, &tally, sizeof(tally));
	return tally;
}

static uint32_t add_with_holder(struct profile *profile, uint32_t id, uint32_t holder)
{
	struct stack stack = profile_stack(profile, id);

	stack.samples = 0;
	stack.labels = profile_extend_labels(profile, stack.labels, LABEL_HOLDER,
					     profile_name(profile, holder));
	return profile_add_stack(profile, stack);
}

static void add(struct sample_sink *base, const struct resolved_sample *sample)
{
	struct profile_sink *sink = CONTAINER_OF(base, struct profile_sink, sink);
	uint64_t period = sink->profile->period,
		 end = sample->time + sink->wall_offset + period / 2;
	const struct wait_note *note =
		sample->is_repeat ? wait_table_find(&sink->waits, sample) : NULL;
	struct tally tally;

	if (!sample->is_repeat) {
		tally = add_new(sink, sample);
	} else if (note && note->bytes) {
		tally = *(const struct tally *)note->bytes;
	} else {
		sink->orphans += sample->weight;
		return;
	}
	if (sample->holder)
		tally.stack = add_with_holder(sink->profile, tally.stack, sample->holder);
	profile_count_stack(sink->profile, tally.stack, sample->weight, 0);
	if (sink->activity)
		activity_extend(
			sink->activity,
			(struct activity_span){ .start = end - sample->ticks * period,
						.end = end,
						.samples = sample->weight,
						.stack = tally.stack,
						.lane = tally.lane,
						.is_waiting = sample->kind != SAMPLE_ON_CPU });
}

void profile_sink_init(struct profile_sink *sink, struct profile *profile)
{
	*sink = (struct profile_sink){ .sink.add = add, .profile = profile };
}

void profile_sink_deinit(struct profile_sink *sink)
{
	wait_table_deinit(&sink->waits);
}

void profile_sink_drop_stacks(struct profile_sink *sink, bool with_names)
{
	CLEANUP(profile_deinit)
	struct profile old = with_names ? *sink->profile : profile_take_stacks(sink->profile);
	CLEANUP(profile_copier_deinit) struct profile_copier copier = { sink->profile, &old };

	if (with_names) {
		profile_init(sink->profile);
		profile_merge_header(sink->profile, &old);
		profile_merge_totals(sink->profile, &old);
	}
	/* A wait may go on, and its repeats come with no stack. */
	for (size_t i = 0; i < sink->waits.notes.count; i++) {
		struct tally *tally = sink->waits.notes.items[i]->bytes;
		struct stack stack = profile_stack(&old, tally->stack);

		stack.samples = 0;
		tally->stack = with_names ? profile_copy_stack(&copier, stack)
					  : profile_add_stack(sink->profile, stack);
	}
}
