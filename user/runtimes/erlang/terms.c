#include "runtimes/erlang/terms.h"

#include <limits.h>

#include "base/text.h"

#define ATOM_TAG 0x0b
#define ATOM_TAG_BITS 6
#define ATOM_SEGMENT 1024
#define LONGEST_ATOM (255 * TEXT_CHARACTER_MAX)
#define LIST_TAG 1
#define SMALL_TAG 0x0f
#define SMALL_TAG_BITS 4
#define EMPTY_LIST 0x3b
#define POINTER_MASK (~(uint64_t)7)

struct atom {
	uint64_t hash_bucket[2];
	uint32_t index;
	uint32_t padding;
	uint16_t length;
	uint16_t unused[3];
	uint64_t name;
};

/* A short binary has its size in bits and then its bytes. A long one refers to them. */
static uint64_t find_bytes(struct vm_memory *memory, uint64_t binary, uint64_t length)
{
	uint64_t address = binary & POINTER_MASK, words[4];

	if (vm_read_word(memory, address + WORD_SIZE) == 8 * length)
		return address + 2 * WORD_SIZE;
	if (!vm_read(memory, address, words, sizeof(words)) || words[3] - words[2] != 8 * length)
		return 0;
	return (words[1] & ~(uint64_t)3) + words[2] / 8;
}

const char *erlang_read_atom(struct erlang_process *erlang, uint64_t term)
{
	struct vm *vm = &erlang->vm;
	const char *known = vm_cache_find(&vm->cache, CACHED_ATOM, &term, sizeof(term));
	uint64_t index = term >> ATOM_TAG_BITS;
	char text[LONGEST_ATOM + 1];
	struct atom atom;

	if (known || term != (index << ATOM_TAG_BITS | ATOM_TAG))
		return known;

	uint64_t at = vm_read_word(&vm->memory, vm->bias + erlang->build->atom_segments);

	at = vm_read_word(&vm->memory, at + index / ATOM_SEGMENT * WORD_SIZE);
	at = vm_read_word(&vm->memory, at + index % ATOM_SEGMENT * WORD_SIZE);
	if (!vm_read(&vm->memory, at, &atom, sizeof(atom)) || atom.index != index ||
	    atom.length > LONGEST_ATOM)
		return NULL;
	if (erlang->build->release->has_binary_atoms)
		atom.name = find_bytes(&vm->memory, atom.name, atom.length);
	if (!vm_read(&vm->memory, atom.name, text, atom.length))
		return NULL;
	text[atom.length] = '\0';
	return vm_cache_add(&vm->cache, CACHED_ATOM, &term, sizeof(term), text, atom.length + 1U);
}

const char *erlang_read_string(struct erlang_process *erlang, uint64_t term)
{
	/* A constant's cells lie together, so they are read a page at a time. */
	uint64_t words[SAMPLE_PAGE / WORD_SIZE + 1], page = 1;
	char text[PATH_MAX];
	size_t length = 0, size = 0;

	while ((term & 3) == LIST_TAG && length + TEXT_CHARACTER_MAX < sizeof(text)) {
		uint64_t address = term & POINTER_MASK, offset = address % SAMPLE_PAGE;

		if (address - offset != page) {
			page = address - offset;
			size = vm_read_some(&erlang->vm.memory, page, words, sizeof(words));
		}

		const uint64_t *cell = words + offset / WORD_SIZE;

		if (offset + 2 * WORD_SIZE > size || (cell[0] & SMALL_TAG) != SMALL_TAG)
			return NULL;
		length += text_encode((uint32_t)(cell[0] >> SMALL_TAG_BITS), text + length);
		term = cell[1];
	}
	return term == EMPTY_LIST && length ? arena_copy(&erlang->vm.cache.arena, text, length)
					    : NULL;
}
