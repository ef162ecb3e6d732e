/*
 * Pages of generated code that nothing describes, as they were when last read from a process.
 *
 * A long search reads the same few many times. And samples are unwound a little after they were
 * taken, so the last ones of a process find its memory gone.
 */
#pragma once

#include "base/nanoseconds.h"
#include "target/code_location.h"

/* Code that nobody has described can change without notice, so it is remembered only briefly. */
#define UNDESCRIBED_LIFE (50 * MILLISECOND)

/* A zeroed one is empty. */
struct code_pages {
	struct code_page *pages;
};

void code_pages_deinit(struct code_pages *pages);

typedef size_t code_reader(const struct code_location *location, uint64_t address, uint8_t *out,
			   size_t size);

/*
 * Copies the code at `address`, which is near `location`, and returns how much there was. A page
 * that is missing or old is fetched with `read`, unless that is NULL.
 */
size_t code_pages_read(struct code_pages *pages, code_reader *read,
		       const struct code_location *location, uint64_t address, uint8_t *out,
		       size_t size);
