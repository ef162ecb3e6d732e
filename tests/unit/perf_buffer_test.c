/* What a CPU's buffer of process events says about those that did not fit. */
#include <linux/perf_event.h>

#include "base/cleanup.h"
#include "sampler/perf_buffer.h"
#include "unit.h"

#define BUFFER_BYTES (16 * KIB)

struct exit_record {
	struct perf_event_header header;
	uint32_t ids[4];
	uint64_t exited;
	uint32_t pid, tid;
	uint64_t time;
};

TEST(a_loss_starts_before_small_records_that_still_fitted)
{
	struct {
		struct perf_event_mmap_page page;
		struct exit_record records[BUFFER_BYTES / sizeof(struct exit_record)];
	} ring = { .page = { .data_offset = sizeof(ring.page),
			     .data_size = BUFFER_BYTES,
			     .data_head = sizeof(ring.records) } };
	struct perf_buffer buffer = { .page = &ring.page };
	CLEANUP(perf_batch_deinit) struct perf_batch batch = { 0 };
	const size_t count = ARRAY_SIZE(ring.records);

	for (size_t i = 0; i < count; i++)
		ring.records[i] = (struct exit_record){
			.header = { PERF_RECORD_EXIT, 0, sizeof(struct exit_record) },
			.ids = { 1 },
			.time = i,
		};
	perf_buffer_read(&buffer, 2 * count, &batch);
	assert_int_equal(batch.events.count, count + 1);
	assert_int_equal(batch.events.items[count].kind, EVENT_LOST);
	/* From there on, the mapping of a file with a long path would not have fitted. */
	assert_in_range(batch.events.items[count].since, count / 2,
			count - 4 * KIB / sizeof(struct exit_record));
}

RUN(T(a_loss_starts_before_small_records_that_still_fitted))
