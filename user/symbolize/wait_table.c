#include "symbolize/wait_table.h"

/* One process's samples can come long after another's. */
#define LIFETIME (3 * SAMPLE_LONGEST_REPEAT)

static void forget_before(struct wait_table *table, uint64_t time)
{
	size_t kept = 0;

	for (size_t i = 0; i < table->notes.count; i++) {
		struct wait_note *note = table->notes.items[i];

		if (note->time >= time) {
			table->notes.items[kept++] = note;
			continue;
		}
		idmap_remove(&table->by_tid, note->tid);
		free(note->bytes);
		free(note);
	}
	table->notes.count = kept;
}

void wait_table_deinit(struct wait_table *table)
{
	forget_before(table, UINT64_MAX);
	array_free(&table->notes);
	idmap_deinit(&table->by_tid);
}

void wait_table_note(struct wait_table *table, const struct resolved_sample *sample,
		     const void *bytes, size_t size)
{
	if (sample->time > table->swept + SAMPLE_LONGEST_REPEAT) {
		forget_before(table, clock_before(sample->time, LIFETIME));
		table->swept = sample->time;
	}

	struct wait_note *note = idmap_get(&table->by_tid, sample->tid);

	if (!note) {
		note = *array_add(&table->notes) = alloc_one(struct wait_note);
		idmap_set(&table->by_tid, sample->tid, note);
	}
	free(note->bytes);
	*note = (struct wait_note){ .time = sample->time,
				    .pid = sample->pid,
				    .tid = sample->tid,
				    .size = size,
				    .bytes = size ? alloc_copy(bytes, size) : NULL };
}

const struct wait_note *wait_table_find(const struct wait_table *table,
					const struct resolved_sample *repeat)
{
	const struct wait_note *note = idmap_get(&table->by_tid, repeat->tid);

	return note && note->pid == repeat->pid ? note : NULL;
}
