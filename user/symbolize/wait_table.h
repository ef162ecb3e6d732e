/*
 * What a sink made of each thread's last waiting sample, so that it can count the repeats.
 *
 * A note is any bytes. It is forgotten once no repeat of its sample can come.
 */
#pragma once

#include "base/array.h"
#include "base/idmap.h"
#include "symbolize/resolved_sample.h"

struct wait_note {
	uint64_t time;
	uint32_t pid;
	uint32_t tid;
	size_t size;
	void *bytes;
};

/* A zeroed one is empty. */
struct wait_table {
	ARRAY(struct wait_note *) notes;
	struct idmap by_tid;
	uint64_t swept;
};

void wait_table_deinit(struct wait_table *table);

void wait_table_note(struct wait_table *table, const struct resolved_sample *sample,
		     const void *bytes, size_t size);

/* Returns NULL if the sample that `repeat` repeats never came. */
const struct wait_note *wait_table_find(const struct wait_table *table,
					const struct resolved_sample *repeat);
