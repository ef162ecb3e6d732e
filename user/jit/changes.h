/*
 * When each page of addresses last changed its meaning, in any timeline that reports here.
 *
 * It lets an answer be remembered: one that was learnt at a time after the last change holds for
 * all such times. Pages share slots, so it errs only towards reporting a change.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

#define CHANGES_PAGE 4096
#define CHANGES_SLOTS 4096

/* A zeroed struct has seen no change. */
struct changes {
	uint64_t learnt; /* when the newest answer was remembered; a later change must void it */
	uint64_t everywhere;
	uint64_t slots[CHANGES_SLOTS];
};

static inline void changes_note(struct changes *changes, uint64_t start, uint64_t end,
				uint64_t since)
{
	uint64_t time = MAX(since, changes->learnt);

	if (end - start > CHANGES_PAGE * CHANGES_SLOTS / 4) {
		changes->everywhere = MAX(changes->everywhere, time);
		return;
	}
	for (uint64_t page = start / CHANGES_PAGE; page <= (end - 1) / CHANGES_PAGE; page++)
		changes->slots[page % CHANGES_SLOTS] =
			MAX(changes->slots[page % CHANGES_SLOTS], time);
}

static inline bool changes_precede(const struct changes *changes, uint64_t address, uint64_t time)
{
	return changes->everywhere < time &&
	       changes->slots[address / CHANGES_PAGE % CHANGES_SLOTS] < time;
}
