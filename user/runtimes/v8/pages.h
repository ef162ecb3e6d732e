/*
 * Finding the generators in one isolate's heap, which has no list of them.
 *
 * The young generation is scanned as it is allocated, and from its start after each collection. A
 * page of the old one gains generators only in a collection, which changes its count of bytes, so
 * only such pages are scanned again.
 */
#pragma once

#include "base/idmap.h"
#include "runtimes/v8/isolate.h"

/* So many of the first words of V8's Heap have its statistics of collections. */
#define V8_HEAP_WORDS 384

/* An async function or generator. It may have ended since it was found. */
struct v8_candidate {
	uint64_t pointer;
	uint32_t look; /* the rest is for tasks.c */
	uint32_t position;
};

struct v8_page {
	uint64_t address;
	uint64_t scanned; /* up to here */
	uint32_t counts;  /* a hash of them, when it was */
	uint32_t walk;	  /* of the list of pages, that last met it */
	ARRAY(struct v8_candidate) candidates;
};

struct v8_page_set {
	ARRAY(struct v8_page *) all;
	struct idmap by_address;
};

/* A zeroed one is empty. */
struct v8_pages {
	struct v8_page_set old, young;
	uint64_t statistics[V8_HEAP_WORDS];
	uint64_t walked; /* when the old pages were last all up to date; 0 if they are not */
	uint32_t walks;
	uint32_t collections; /* that have been noticed */
	uint32_t losses;      /* of old pages that had candidates, which may have moved */
	uint64_t young_end;   /* as at the last collection, or later; 0 if it is to be found */
};

void v8_pages_deinit(struct v8_pages *pages);

/* Call this first. Fails while a collection is under way. */
bool v8_pages_note_collections(struct v8_pages *pages, struct v8_isolate *isolate);

/* Whether one has begun since that call. */
bool v8_pages_are_stale(const struct v8_pages *pages, struct v8_isolate *isolate);

/* Whether over so many young pages have yet to be scanned. */
bool v8_pages_have_more_new(const struct v8_pages *pages, struct v8_isolate *isolate, size_t count);

/* These two fail if the heap was changing, or if there is more to scan than one call should. */
bool v8_pages_update_old(struct v8_pages *pages, struct v8_isolate *isolate, uint64_t now);
/* Just after a collection, it may be `hurried`, and leave out what has been allocated since. */
bool v8_pages_update_young(struct v8_pages *pages, struct v8_isolate *isolate, bool is_hurried);
