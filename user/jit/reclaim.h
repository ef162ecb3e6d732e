/*
 * Giving back the space of superseded records, in a log that is being written.
 *
 * Holes are punched between the records that a timeline still refers to. No offset changes, so the
 * writer notices nothing, and a reader who comes later finds all the live code and no damage.
 */
#pragma once

#include "jit/dump.h"
#include "jit/map.h"

/* Whether the file has grown by enough to pay for a pass over the timeline. */
bool reclaim_is_due(const struct tail *tail, const struct timeline *timeline);

/* Leaves the file alone until it is due again. */
void reclaim_put_off(struct tail *tail);

/* `fd` is the same file, open for writing. Both set errno if they fail. */
bool reclaim_dump(struct jit_dump *dump, int fd);
bool reclaim_map(struct jit_map *map, int fd);
