/* The perf map's reader, and each runtime's tidying of names. */
#include "tailed.h"

static void inspect(const struct timeline_range *range, void *timeline)
{
	check_range(timeline, range);
	tidy_name(jit_code_of(*range), (unsigned)(range->end - range->start));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor bytes = cursor_over(data, size);
	struct habits habits = { 0 };
	struct jit_writer writer = { &(struct clock){ 0 } };
	CLEANUP(jit_index_deinit) struct jit_index index;
	AUTO_CLOSE int fd = file_of("", 0);

	cursor_copy(&bytes, &habits, sizeof(habits));
	writer.max_bytes = habits.flags & IS_CRAMPED ? 400 : 0;
	jit_index_init(&index);
	jit_index_set_map(&index, dup(fd), "fuzz", habits.flags & IS_LIVE ? &writer : NULL);
	for (unsigned turn = 0; cursor_left(&bytes); turn++) {
		size_t piece = MIN(cursor_left(&bytes), 16 + 4 * (size_t)habits.piece);

		if ((habits.flags & TRUNCATES) && turn == 3)
			CHECK(!ftruncate(fd, habits.piece));
		append(fd, cursor_take(&bytes, piece), piece);
		jit_map_poll(index.map);
		if (habits.flags & FORGETS)
			jit_index_advance(&index, index.map->polled);
	}
	for (EACH_RANGE(walk, &index.mapped, 0, UINT64_MAX, UINT64_MAX))
		inspect(&walk.range, &index.mapped);
	jit_index_finish(&index);
	return 0;
}
