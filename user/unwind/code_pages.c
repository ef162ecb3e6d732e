#include "unwind/code_pages.h"

#include "base/alloc.h"

#define PAGE_BYTES 4096
#define PAGE_COUNT 256

struct code_page {
	uint64_t process; /* its serial; 0 if the page is free */
	uint64_t address;
	uintptr_t mapping;
	uint64_t period;
	uint8_t bytes[PAGE_BYTES];
};

void code_pages_deinit(struct code_pages *pages)
{
	free(pages->pages);
	pages->pages = NULL;
}

static const struct code_page *find_page(struct code_pages *pages, code_reader *read,
					 const struct code_location *location, uint64_t address)
{
	uint64_t process = location->process->serial, period = location->time / UNDESCRIBED_LIFE;
	struct code_page *page = &pages->pages[(address / PAGE_BYTES + process * 61) % PAGE_COUNT];
	bool is_held = page->process == process && page->address == address &&
		       page->mapping == (uintptr_t)location->mapping;
	uint8_t bytes[PAGE_BYTES];

	if (!read || (is_held && page->period == period) ||
	    read(location, address, bytes, PAGE_BYTES) != PAGE_BYTES)
		return is_held ? page : NULL;
	page->process = process;
	page->address = address;
	page->mapping = (uintptr_t)location->mapping;
	page->period = period;
	memcpy(page->bytes, bytes, PAGE_BYTES);
	return page;
}

size_t code_pages_read(struct code_pages *pages, code_reader *read,
		       const struct code_location *location, uint64_t address, uint8_t *out,
		       size_t size)
{
	size_t done = 0;

	if (!pages->pages && read)
		pages->pages = alloc_zeroed(PAGE_COUNT, sizeof(*pages->pages));
	while (pages->pages && done < size) {
		size_t skip = (address + done) % PAGE_BYTES;
		size_t part = MIN(size - done, PAGE_BYTES - skip);
		const struct code_page *page =
			find_page(pages, read, location, address + done - skip);

		if (!page)
			break;
		memcpy(out + done, page->bytes + skip, part);
		done += part;
	}
	return done;
}
