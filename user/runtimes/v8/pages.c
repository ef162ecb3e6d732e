#include "runtimes/v8/pages.h"

#include "base/cleanup.h"
#include "base/nanoseconds.h"
#include "runtimes/v8_abi.h"

/* A running program changes three of the statistics at most, and a collection some fifty. */
#define COLLECTION_CHANGES 12
/* Sweeping frees dead objects some time after the collection. */
#define SWEEPING SECOND
#define MOST_PAGES (256 * KIB)
#define MOST_SCANNED_AT_ONCE 128
#define CAUGHT_UP_PAGES 4
/* An object is filled in just after it has been allocated. */
#define UNFINISHED_BYTES 512
#define CATCHING_UP 4
#define GENERATOR_WORDS (offsetof(struct v8_generator, is_awaiting) / WORD_SIZE)

static void destroy_page(struct v8_page *page)
{
	array_free(&page->candidates);
	free(page);
}

static void empty_set(struct v8_page_set *set)
{
	for (EACH_VALUE(page, &set->all))
		destroy_page(page);
	array_free(&set->all);
	idmap_deinit(&set->by_address);
	*set = (struct v8_page_set){ 0 };
}

void v8_pages_deinit(struct v8_pages *pages)
{
	empty_set(&pages->old);
	empty_set(&pages->young);
}

static struct v8_page *find_page(struct v8_page_set *set, uint64_t address)
{
	struct v8_page *page = idmap_get(&set->by_address, address);

	if (page)
		return page;
	page = *array_add(&set->all) = alloc_one(struct v8_page);
	page->address = page->scanned = address;
	idmap_set(&set->by_address, address, page);
	return page;
}

/* Its properties and its elements are both the one empty array. */
static bool is_generator(struct v8_isolate *isolate, const uint64_t *words)
{
	const struct v8_generator *object = (const void *)words;
	const struct v8_types *types = &isolate->heap->layout->types;

	if (object->resume_mode & ~(3ULL << 32) || !v8_is_smi(object->continuation) ||
	    !v8_is_pointer(object->map) || !v8_is_pointer(object->function) ||
	    !v8_is_pointer(object->registers) || !v8_is_pointer(object->promise))
		return false;

	uint32_t slot = intern_mix(0, object->map) % ARRAY_SIZE(isolate->maps);

	if (isolate->maps[slot].map != object->map) {
		int type = v8_map_type(isolate->heap, object->map);

		isolate->maps[slot].map = object->map;
		isolate->maps[slot].is_generator =
			type == types->async_function || type == types->async_generator;
	}
	return isolate->maps[slot].is_generator;
}

/* What has been freed keeps its bytes, apart from a header that gives its size. */
static size_t free_words(const struct v8_isolate *isolate, const uint64_t *words)
{
	size_t size = v8_is_smi(words[1]) ? (uint32_t)v8_smi(words[1]) : 0;

	return isolate->heap->layout->counts_free_words ? size : size / WORD_SIZE;
}

static bool scan(struct v8_isolate *isolate, struct v8_page *page, uint64_t start, uint64_t end)
{
	size_t count = (end - start) / WORD_SIZE;
	AUTO_FREE uint64_t *words = alloc_bytes(end - start + WORD_SIZE);
	const uint64_t free_map = isolate->free_map;

	while (page->candidates.count &&
	       page->candidates.items[page->candidates.count - 1].pointer > start)
		page->candidates.count--;
	if (count && !vm_read_bulk(isolate->heap->memory, start, words, end - start))
		return false;
	for (size_t i = 0; i + GENERATOR_WORDS <= count; i++) {
		if (words[i] == free_map)
			i += MAX(free_words(isolate, words + i), 1) - 1;
		else if (!((words[i + 1] ^ words[i + 2]) | (uint32_t)(words[i + 7] | words[i + 8]) |
			   (~words[i + 1] & 1)) &&
			 is_generator(isolate, words + i))
			*array_add(&page->candidates) =
				(struct v8_candidate){ start + i * WORD_SIZE + 1 };
	}
	page->scanned = end;
	return true;
}

static bool have_changed(const uint64_t *before, const uint64_t *now)
{
	size_t changes = 0;

	for (size_t i = 0; i < V8_HEAP_WORDS; i++)
		changes += before[i] != now[i];
	return changes >= COLLECTION_CHANGES;
}

bool v8_pages_are_stale(const struct v8_pages *pages, struct v8_isolate *isolate)
{
	uint64_t statistics[V8_HEAP_WORDS];

	return v8_isolate_is_collecting(isolate) ||
	       !vm_read(isolate->heap->memory, isolate->collector, statistics,
			sizeof(statistics)) ||
	       have_changed(pages->statistics, statistics);
}

static void forget_unmet(struct v8_pages *pages)
{
	size_t kept = 0;

	for (EACH_VALUE(page, &pages->old.all)) {
		if (page->walk == pages->walks) {
			pages->old.all.items[kept++] = page;
			continue;
		}
		pages->losses += page->candidates.count > 0;
		idmap_remove(&pages->old.by_address, page->address);
		destroy_page(page);
	}
	pages->old.all.count = kept;
}

/* Goes from a page to one end of its list. `*left` is how many pages may still be scanned. */
static bool walk_old(struct v8_pages *pages, struct v8_isolate *isolate, uint64_t record,
		     bool forwards, size_t *left)
{
	struct v8_page_record read;

	for (size_t i = 0; record; i++, record = forwards ? read.next : read.previous) {
		if (i == MOST_PAGES || !v8_isolate_read_page(isolate, record, &read))
			return false;

		struct v8_page *page = find_page(&pages->old, read.address);

		page->walk = pages->walks;
		if (page->scanned > page->address && page->counts == read.counts)
			continue;
		if (!*left || !scan(isolate, page, page->address, read.end))
			return false;
		page->counts = read.counts;
		--*left;
	}
	return true;
}

bool v8_pages_note_collections(struct v8_pages *pages, struct v8_isolate *isolate)
{
	uint64_t statistics[V8_HEAP_WORDS];

	if (v8_isolate_is_collecting(isolate) ||
	    !vm_read(isolate->heap->memory, isolate->collector, statistics, sizeof(statistics)))
		return false;
	if (have_changed(pages->statistics, statistics)) {
		empty_set(&pages->young);
		memset(isolate->maps, 0, sizeof(isolate->maps));
		pages->walked = pages->young_end = 0;
		pages->collections++;
	}
	memcpy(pages->statistics, statistics, sizeof(statistics));
	return true;
}

bool v8_pages_update_old(struct v8_pages *pages, struct v8_isolate *isolate, uint64_t now)
{
	size_t left = MOST_SCANNED_AT_ONCE;

	if (pages->walked && now < pages->walked + SWEEPING)
		return true;

	uint64_t record = v8_isolate_find_old_page(isolate);

	pages->walks++;
	if (!record || !walk_old(pages, isolate, record, false, &left) ||
	    !walk_old(pages, isolate, record, true, &left))
		return false;
	forget_unmet(pages);
	pages->walked = now;
	return true;
}

/* Goes back through the pages, from the end of what is allocated to where the last scan ended. */
static bool scan_young(struct v8_pages *pages, struct v8_isolate *isolate, uint64_t end)
{
	uint64_t record = v8_isolate_find_young_page(isolate, end - 1);
	struct v8_page_record read;

	for (size_t i = 0; record; i++, record = read.previous) {
		if (i == MOST_PAGES || !v8_isolate_read_page(isolate, record, &read))
			return false;

		struct v8_page *page = find_page(&pages->young, read.address);
		bool is_known = page->scanned > page->address;
		uint64_t stop = i ? read.end : end;
		uint64_t start = MAX(MIN(page->scanned, stop) - UNFINISHED_BYTES, page->address);

		if (stop - start > V8_PAGE_SIZE || !scan(isolate, page, start, stop))
			return false;
		if (is_known || !read.previous)
			return true;
	}
	return false;
}

/* Returns false, for its callers to. */
static bool forget_young(struct v8_pages *pages)
{
	empty_set(&pages->young);
	pages->young_end = 0;
	return false;
}

bool v8_pages_have_more_new(const struct v8_pages *pages, struct v8_isolate *isolate, size_t count)
{
	uint64_t top = v8_isolate_allocation_top(isolate);
	struct v8_page_record read = { .previous = v8_isolate_find_young_page(isolate, top - 1) };

	for (size_t i = 0; i <= count; i++)
		if (!v8_isolate_read_page(isolate, read.previous, &read) ||
		    idmap_get(&pages->young.by_address, read.address))
			return false;
	return true;
}

/* The program allocates while it is scanned, but less each time round. */
bool v8_pages_update_young(struct v8_pages *pages, struct v8_isolate *isolate, bool is_hurried)
{
	if (is_hurried && !pages->young_end) {
		pages->young_end = v8_isolate_survivors_end(isolate);
		is_hurried = pages->young_end;
		if (is_hurried && !scan_young(pages, isolate, pages->young_end))
			return forget_young(pages);
	}
	for (int i = 0; i < CATCHING_UP; i++) {
		uint64_t end = v8_isolate_allocation_top(isolate)
				       ?: pages->young_end ?: v8_isolate_survivors_end(isolate);
		bool is_near = v8_page_of(end - 1) == v8_page_of(pages->young_end - 1);

		if (end == pages->young_end ||
		    (is_hurried && v8_pages_have_more_new(pages, isolate, CAUGHT_UP_PAGES)))
			break;
		if (!scan_young(pages, isolate, end))
			return forget_young(pages);
		pages->young_end = end;
		if (is_near)
			break;
	}
	return true;
}
