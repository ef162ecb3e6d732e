#include "jit/packed_code.h"

#define LEAST_RANGES 32768
#define PAGE (4 * KIB)
/* A record is the code from this member on. Its time is known, and stands for `seen`. */
#define KEPT_FROM offsetof(struct jit_code, dump)
/* What the list of a page takes for each, with its spare room. */
#define PLACE_BYTES 16

struct place {
	uint16_t offset; /* in the page */
	uint16_t size;
	uint32_t record;
};

struct page {
	uint64_t covered; /* a bit for each 64th that code has lain in, even the last page's code */
	uint32_t count;
	uint32_t capacity;
	struct place places[];
};

static size_t record_size(const char *name)
{
	return offsetof(struct jit_code, name) - KEPT_FROM + strlen(name) + 1;
}

static void unpack(struct packed_code *packed, uint64_t address, struct place place)
{
	const char *record = packed->records.items + place.record;
	size_t size = offsetof(struct jit_code, name) - KEPT_FROM;
	struct jit_code *code = jit_code_create(address, place.size, record + size);

	memcpy((char *)code + KEPT_FROM, record, size);

	uint64_t since = code->seen;

	code->seen = 0;
	packed->count--;
	/* The record's own memory is not given back. */
	timeline_charge(packed->timeline, -PLACE_BYTES);
	timeline_restore(packed->timeline, address, address + place.size, since, &code->item);
}

static void unpack_page(struct packed_code *packed, uint64_t number, struct page *page,
			uint64_t start, uint64_t end)
{
	for (uint32_t i = page ? page->count : 0; i-- > 0;) {
		struct place place = page->places[i];
		uint64_t address = number * PAGE + place.offset;

		if (address >= end || address + place.size <= start)
			continue;
		page->places[i] = page->places[--page->count];
		unpack(packed, address, place);
	}
}

/* The bits of a page's `covered` for the addresses of [start, end) in it. There must be some. */
static uint64_t cover(uint64_t number, uint64_t start, uint64_t end)
{
	uint64_t first = MAX(start, number * PAGE) % PAGE,
		 last = MIN(end - 1 - number * PAGE, PAGE - 1);

	return UINT64_MAX << first / (PAGE / 64) & UINT64_MAX >> (63 - last / (PAGE / 64));
}

static void release_page(struct packed_code *packed, uint64_t number, uint64_t start, uint64_t end)
{
	struct page *page = idmap_get(&packed->pages, number);

	if (!page || !(page->covered & cover(number, start, end)))
		return;
	unpack_page(packed, number - 1, idmap_get(&packed->pages, number - 1), start, end);
	unpack_page(packed, number, page, start, end);
}

static void release(struct timeline_reserve *reserve, uint64_t start, uint64_t end)
{
	struct packed_code *packed = CONTAINER_OF(reserve, struct packed_code, reserve);

	if (!packed->count || end <= packed->lowest || start >= packed->highest)
		return;

	uint64_t first = start / PAGE, last = (end - 1) / PAGE;

	if (last - first < packed->pages.slot_count) {
		for (uint64_t number = first; number <= last; number++)
			release_page(packed, number, start, end);
		return;
	}
	for (struct idmap_entry entry = { 0 }; idmap_next(&packed->pages, &entry);)
		unpack_page(packed, entry.key, entry.value, start, end);
}

void packed_code_init(struct packed_code *packed, struct timeline *timeline)
{
	*packed = (struct packed_code){ .reserve.release = release,
					.timeline = timeline,
					.least_ranges = LEAST_RANGES,
					.lowest = UINT64_MAX };
	timeline->reserve = &packed->reserve;
}

void packed_code_deinit(struct packed_code *packed)
{
	for (struct idmap_entry entry = { 0 }; idmap_next(&packed->pages, &entry);)
		free(entry.value);
	idmap_deinit(&packed->pages);
	array_free(&packed->records);
}

/* Gives a page with room for one more place, and notes what [start, end) covers of it. */
static struct page *prepare_page(struct packed_code *packed, uint64_t number, uint64_t start,
				 uint64_t end)
{
	struct page *page = idmap_get(&packed->pages, number);

	if (!page || page->count == page->capacity) {
		struct page head = page ? *page : (struct page){ 0 };

		head.capacity = MAX(2 * head.count, 4);
		page = alloc_resize(page, 1, sizeof(*page) + head.capacity * sizeof(*page->places));
		*page = head;
		idmap_set(&packed->pages, number, page);
	}
	page->covered |= cover(number, start, end);
	return page;
}

static struct place *add_place(struct packed_code *packed, uint64_t start, uint64_t end)
{
	struct page *page = prepare_page(packed, start / PAGE, start, end);

	if ((end - 1) / PAGE != start / PAGE)
		prepare_page(packed, (end - 1) / PAGE, start, end);
	return &page->places[page->count++];
}

bool packed_code_add(struct timeline *timeline, const struct jit_code *code, uint64_t since)
{
	struct packed_code *packed =
		timeline->reserve ? CONTAINER_OF(timeline->reserve, struct packed_code, reserve)
				  : NULL;
	size_t size = record_size(code->name);
	uint64_t end = code->address + code->size;

	if (!packed || timeline->count < packed->least_ranges || code->size > PAGE ||
	    packed->records.count > UINT32_MAX ||
	    !timeline_hold(timeline, code->address, end, since))
		return false;

	char *record = array_reserve(&packed->records, packed->records.count + size) +
		       packed->records.count;

	memcpy(record, (const char *)code + KEPT_FROM, size);
	memcpy(record + offsetof(struct jit_code, seen) - KEPT_FROM, &since, sizeof(since));
	*add_place(packed, code->address, end) =
		(struct place){ .offset = (uint16_t)(code->address % PAGE),
				.size = (uint16_t)code->size,
				.record = (uint32_t)packed->records.count };
	packed->records.count += size;
	packed->count++;
	packed->lowest = MIN(packed->lowest, code->address);
	packed->highest = MAX(packed->highest, end);
	timeline_charge(timeline, (int64_t)size + PLACE_BYTES);
	return true;
}
