/*
 * The thread that brings back the swapped-out pages that a sample could not read, so that the next
 * sample can. A thread's outer frames would otherwise stay out of reach for as long as it runs.
 */
#pragma once

#include "base/array.h"
#include "base/worker.h"
#include "sampler/sample.h"

struct swapped_page {
	uint64_t address;
	uint32_t tid;
};

/* A zeroed one is ready. Its thread starts with the first page. */
struct swap_in {
	struct worker worker; /* its lock guards the rest */
	ARRAY(struct swapped_page) pages;
};

/* Takes the pages that the sample lists. It never waits, and leaves out those that find no room. */
void swap_in_request(struct swap_in *swap_in, const struct sample *sample);
void swap_in_deinit(struct swap_in *swap_in);
