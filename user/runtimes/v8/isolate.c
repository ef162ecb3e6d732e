#include "runtimes/v8/isolate.h"

#include "base/cleanup.h"
#include "runtimes/v8/script_list.h"
#include "runtimes/v8_abi.h"

/* An isolate starts with its stack's guard, which points back to it and then has its limit. */
#define ISOLATE_SELF 1
#define ISOLATE_STACK_LIMIT 2
#define LARGEST_STACK (8 * MIB)
#define MOST_STACK_WORDS 4096
/* Its roots, its thread's state and its Heap all start within this. */
#define ISOLATE_BYTES (128 * KIB)
#define STATE_COLLECTING 1
#define PAGE_IS_YOUNG (1 << 4) /* and in the half of that generation that is in use */
#define RECORD_WORDS 48
#define RECORD_COUNTS 8	 /* in words, from its start */
#define RECORD_FIELDS 12 /* the same; its end and its Heap are among these */
#define SEARCHED_WORDS 64
#define SPACE_WORDS 96
#define USUAL_SURVIVOR_PAGES 4
#define MOST_SURVIVOR_PAGES 4096
#define MAP_WORDS 8 /* the byte that has the size of its objects */

static bool read_words(struct v8_isolate *isolate, uint64_t address, uint64_t *words, size_t count)
{
	return vm_read(isolate->heap->memory, address, words, count * WORD_SIZE);
}

static bool is_aligned_address(uint64_t word)
{
	return word >= V8_PAGE_SIZE && !(word % WORD_SIZE);
}

uint64_t v8_isolate_find_root(struct v8_heap *heap, const struct sample *sample)
{
	const struct sample_section *stack = sample_section(sample, SECTION_STACK);
	const uint64_t *words = (const void *)stack->bytes;
	uint64_t head[ISOLATE_STACK_LIMIT + 1];

	for (size_t i = 0; i < MIN(stack->size / WORD_SIZE, MOST_STACK_WORDS); i++)
		if (is_aligned_address(words[i]) && words[i] - stack->address > stack->size &&
		    vm_read(heap->memory, words[i], head, sizeof(head)) &&
		    head[ISOLATE_SELF] == words[i] &&
		    stack->address - head[ISOLATE_STACK_LIMIT] < LARGEST_STACK)
			return words[i] + V8_ROOT_BIAS;
	return 0;
}

/* Returns 0 unless the page can be read. */
static uint64_t find_record(struct v8_isolate *isolate, uint64_t address, uint64_t *flags)
{
	bool is_apart = isolate->heap->layout->has_page_records;
	uint64_t head[2];

	if (!read_words(isolate, v8_page_of(address), head, ARRAY_SIZE(head)))
		return 0;
	*flags = head[!is_apart];
	return is_apart ? head[1] : v8_page_of(address);
}

static uint64_t find_old_object(struct v8_isolate *isolate)
{
	return v8_script_list_first(isolate->heap,
				    vm_read_word(isolate->heap->memory, isolate->script_list));
}

uint64_t v8_isolate_find_old_page(struct v8_isolate *isolate)
{
	uint64_t flags;

	return find_record(isolate, find_old_object(isolate), &flags);
}

uint64_t v8_isolate_find_young_page(struct v8_isolate *isolate, uint64_t address)
{
	uint64_t flags, record = find_record(isolate, address, &flags);
	struct v8_page_record read;

	return record && flags & PAGE_IS_YOUNG && v8_isolate_read_page(isolate, record, &read) &&
			       read.address == v8_page_of(address)
		       ? record
		       : 0;
}

bool v8_isolate_read_page(struct v8_isolate *isolate, uint64_t record, struct v8_page_record *out)
{
	uint64_t words[RECORD_WORDS];

	if (!read_words(isolate, record, words, isolate->page_links / WORD_SIZE + 2) ||
	    words[isolate->page_collector / WORD_SIZE] != isolate->collector)
		return false;
	*out = (struct v8_page_record){
		.address = v8_page_of(words[isolate->page_end / WORD_SIZE] - 1),
		.end = words[isolate->page_end / WORD_SIZE],
		.next = words[isolate->page_links / WORD_SIZE],
		.previous = words[isolate->page_links / WORD_SIZE + 1],
		.counts = intern_hash(words, RECORD_COUNTS * WORD_SIZE),
	};
	return is_aligned_address(out->end - WORD_SIZE);
}

/* The old generation has several pages, so each has a neighbour that points back to it. */
static bool learn_records(struct v8_isolate *isolate)
{
	struct vm_memory *memory = isolate->heap->memory;
	uint64_t page = v8_page_of(find_old_object(isolate));
	uint64_t record = v8_isolate_find_old_page(isolate), end = 0, words[RECORD_WORDS];

	if (!read_words(isolate, record, words, RECORD_WORDS))
		return false;
	for (uint32_t i = 0; i < RECORD_FIELDS; i++) {
		if (v8_page_of(words[i] - 1) == page && words[i] > end) {
			isolate->page_end = i * WORD_SIZE;
			end = words[i];
		}
		if (words[i] - isolate->address < ISOLATE_BYTES && !isolate->collector) {
			isolate->page_collector = i * WORD_SIZE;
			isolate->collector = words[i];
		}
	}
	for (uint32_t i = RECORD_FIELDS; i + 1 < RECORD_WORDS && !isolate->page_links; i++) {
		uint32_t at = i * WORD_SIZE;

		if (vm_read_word(memory, words[i] + at + WORD_SIZE) == record ||
		    vm_read_word(memory, words[i + 1] + at) == record)
			isolate->page_links = at;
	}
	return isolate->page_end && isolate->collector && isolate->page_links;
}

/* Among the roots, it comes just before the maps of gaps of one word and of two. */
static uint64_t find_free_map(struct v8_heap *heap, const uint64_t *words, size_t count)
{
	for (size_t i = 0; i + 2 < count; i++) {
		size_t matches = 0;

		while (matches < 3 && v8_is_pointer(words[i + matches]) &&
		       (uint8_t)vm_read_word(heap->memory, words[i + matches] - 1 + MAP_WORDS) ==
			       matches &&
		       v8_map_type(heap, words[i + matches]) != V8_NO_TYPE)
			matches++;
		if (matches == 3)
			return words[i];
	}
	return 0;
}

bool v8_isolate_init(struct v8_isolate *isolate, struct v8_heap *heap, uint64_t root, uint32_t list)
{
	AUTO_FREE uint64_t *words = alloc_bytes(ISOLATE_BYTES);
	int skipped = 0;

	*isolate = (struct v8_isolate){ heap, root - V8_ROOT_BIAS, root + list };

	size_t count =
		vm_read_some(heap->memory, isolate->address, words, ISOLATE_BYTES) / WORD_SIZE;

	for (size_t i = 0; i < count && !isolate->state; i++)
		if (words[i] == isolate->address && skipped++ == heap->layout->state_pointer)
			isolate->state = isolate->address + i * WORD_SIZE +
					 (uint64_t)heap->layout->state_after_pointer;
	isolate->free_map =
		find_free_map(heap, words, MIN(count, (V8_ROOT_BIAS + list) / WORD_SIZE));
	return isolate->state && isolate->free_map && learn_records(isolate);
}

bool v8_isolate_is_at(struct v8_heap *heap, uint64_t root)
{
	uint64_t address = root - V8_ROOT_BIAS;

	return vm_read_word(heap->memory, address + ISOLATE_SELF * WORD_SIZE) == address;
}

bool v8_isolate_is_collecting(struct v8_isolate *isolate)
{
	return (uint8_t)vm_read_word(isolate->heap->memory, isolate->state) == STATE_COLLECTING;
}

/* It is between the start and the limit of the area that is being allocated from. */
static uint64_t find_top(struct v8_isolate *isolate, uint64_t address)
{
	uint64_t words[SEARCHED_WORDS];

	if (!read_words(isolate, address, words, SEARCHED_WORDS))
		return 0;
	for (size_t i = 1; i + 1 < SEARCHED_WORDS; i++)
		if (is_aligned_address(words[i - 1]) && is_aligned_address(words[i]) &&
		    words[i - 1] <= words[i] && words[i] <= words[i + 1] &&
		    v8_page_of(words[i - 1]) == v8_page_of(words[i + 1] - 1) &&
		    v8_isolate_find_young_page(isolate, words[i - 1]))
			return address + i * WORD_SIZE;
	return 0;
}

uint64_t v8_isolate_allocation_top(struct v8_isolate *isolate)
{
	if (!isolate->top)
		isolate->top =
			find_top(isolate, isolate->heap->layout->has_late_top
						  ? isolate->collector - SEARCHED_WORDS * WORD_SIZE
						  : isolate->address);
	return isolate->top ? vm_read_word(isolate->heap->memory, isolate->top) : 0;
}

/* Counts no further than `most`. */
static size_t count_earlier_pages(struct v8_isolate *isolate, uint64_t record, size_t most)
{
	struct v8_page_record read = { .previous = record };
	size_t count = 0;

	while (count < most && v8_isolate_read_page(isolate, read.previous, &read))
		count++;
	return count;
}

/* Notes where an object of the Heap's points into the young generation. */
static void find_marks(struct v8_isolate *isolate, uint64_t object)
{
	uint64_t words[SPACE_WORDS];

	if (!is_aligned_address(object) || object - isolate->address < ISOLATE_BYTES ||
	    !read_words(isolate, object, words, SPACE_WORDS))
		return;
	for (size_t i = 0; i < SPACE_WORDS && isolate->mark_count < V8_MOST_MARKS; i++)
		if (is_aligned_address(words[i]) && words[i] != v8_page_of(words[i]) &&
		    v8_isolate_find_young_page(isolate, words[i]))
			isolate->marks[isolate->mark_count++] = object + i * WORD_SIZE;
}

/* Of the marks that the Heap's spaces keep, the earliest is that of age. */
uint64_t v8_isolate_survivors_end(struct v8_isolate *isolate)
{
	uint64_t objects[SEARCHED_WORDS], end = 0;
	size_t fewest = MOST_SURVIVOR_PAGES;

	if (!isolate->mark_count &&
	    read_words(isolate, isolate->collector, objects, SEARCHED_WORDS))
		for (size_t i = 0; i < SEARCHED_WORDS; i++)
			find_marks(isolate, objects[i]);
	for (size_t i = 0; i < isolate->mark_count; i++) {
		uint64_t mark = vm_read_word(isolate->heap->memory, isolate->marks[i]);
		uint64_t record = v8_isolate_find_young_page(isolate, mark - 1);
		size_t earlier = record ? count_earlier_pages(isolate, record, fewest) : fewest;

		if (earlier < fewest || (v8_page_of(mark) == v8_page_of(end) && mark > end))
			end = mark;
		fewest = earlier;
	}
	/* A search can miss that mark, and the others move on with the program's allocations. */
	if (fewest > USUAL_SURVIVOR_PAGES)
		isolate->mark_count = 0;
	return end;
}
