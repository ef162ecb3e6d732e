#include "runtimes/ruby/line_table.h"

#include "base/cleanup.h"
#include "runtimes/ruby/heap.h"

#define MOST_WORDS (1 << 22)
#define LEADING_WORDS 54
#define RANKS_IN_WORD 9
#define RANK_BITS 7
#define BLOCK_WORDS 512

struct table {
	uint64_t entries;
	uint64_t unused;
	uint32_t count;
	uint64_t index; /* there is none for a single entry */
};

struct entry {
	int32_t line;
	uint32_t unused[2];
};

/* Says at which words an entry starts: for the first few by a running count, and then by a bit. */
struct index {
	uint64_t ranks[LEADING_WORDS / RANKS_IN_WORD];
	struct {
		uint64_t unused[2];
		uint64_t starts[BLOCK_WORDS / 64];
	} blocks[];
};

static size_t index_size(uint32_t words)
{
	if (words < LEADING_WORDS)
		return (words + RANKS_IN_WORD - 1) / RANKS_IN_WORD * sizeof(uint64_t);
	return offsetof(struct index,
			blocks[(words - LEADING_WORDS + BLOCK_WORDS - 1) / BLOCK_WORDS]);
}

/* How many entries start at or before the word. `before` is that for the word before it. */
static uint32_t find_rank(const struct index *index, uint32_t word, uint32_t before)
{
	if (word < LEADING_WORDS)
		return index->ranks[word / RANKS_IN_WORD] >> word % RANKS_IN_WORD * RANK_BITS &
		       ((1 << RANK_BITS) - 1);
	word -= LEADING_WORDS;
	return before +
	       (index->blocks[word / BLOCK_WORDS].starts[word % BLOCK_WORDS / 64] >> word % 64 & 1);
}

bool ruby_line_table_read(struct ruby_process *ruby, uint64_t address, uint32_t words,
			  struct vm_lines *lines)
{
	struct table table;

	if (!ruby_heap_read(ruby, address, &table, sizeof(table)))
		return false;
	if (words > MOST_WORDS || !table.count || table.count > words)
		return true;

	AUTO_FREE struct entry *entries = alloc_bytes(table.count * sizeof(*entries));
	AUTO_FREE struct index *index = alloc_zeroed(1, sizeof(*index) + index_size(words));
	uint32_t rank = 0, last = 0;

	if (!ruby_heap_read(ruby, table.entries, entries, table.count * sizeof(*entries)) ||
	    (table.count > 1 && !ruby_heap_read(ruby, table.index, index, index_size(words))))
		return false;
	for (uint32_t word = 0; word < words; word++) {
		rank = table.count > 1 ? find_rank(index, word, rank) : 1;

		uint32_t line = rank - 1 < table.count ? MAX(entries[rank - 1].line, 0) : 0;

		if (line != last)
			*array_add(&lines->sorted) = (struct vm_line_start){ word, last = line };
	}
	return true;
}
