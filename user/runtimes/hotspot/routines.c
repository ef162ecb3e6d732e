#include "runtimes/hotspot/routines.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "runtimes/hotspot/frame_shapes.h"

#define MOST_ROUTINES 1024
#define LARGEST_INTERPRETER (4 * MIB)

void hotspot_read_entries(struct hotspot_routines *entries, struct hotspot_jvm *jvm)
{
	const struct hotspot_layout *layout = &jvm->layout;
	uint64_t queue = vm_read_word(jvm->memory, layout->interpreter);
	uint64_t start = vm_read_word(jvm->memory, queue + layout->queue_buffer);
	size_t size = hotspot_read_number(jvm, queue + layout->queue_end, 4);
	AUTO_FREE uint8_t *bytes =
		size <= LARGEST_INTERPRETER ? vm_read_copy(jvm->memory, start, size) : NULL;

	entries->source = queue;
	for (size_t offset = 0, count = 0; bytes && count < MOST_ROUTINES; count++) {
		struct cursor rest = cursor_over(bytes + offset, size - offset);
		size_t length = hotspot_field_in(rest, layout->codelet_size, 4);
		struct hotspot_routine entry = { .start = start + offset,
						 .end = start + offset + length };

		if (!length || length > size - offset)
			break;
		hotspot_read_text(jvm->memory,
				  hotspot_field_in(rest, layout->codelet_description, WORD_SIZE),
				  entry.name, sizeof(entry.name));
		if (text_after(entry.name, "method entry point")) {
			uint32_t framed = hotspot_find_frame_record(cursor_over(rest.at, length));

			entry.framed = framed ? entry.start + framed : 0;
			*array_add(&entries->all) = entry;
		}
		offset += length;
	}
}

void hotspot_shorten_stub_name(char *name)
{
	const char *own = text_after(name, "Stub Generator ");
	const char *suffix = own ? "_stub" : "_stub (stub gen)";

	if (!text_ends_with(name, suffix))
		return;
	name[strlen(name) - strlen(suffix)] = '\0';
	if (own)
		memmove(name, own, strlen(own) + 1);
}

/* No table describes a StubCodeDesc. It has the next, a group, a name, a start and an end. */
void hotspot_read_stubs(struct hotspot_routines *stubs, struct hotspot_jvm *jvm, uint64_t list)
{
	size_t start = jvm->layout.release == 8 ? 4 : 3; /* which also has an index */
	uint64_t newest = vm_read_word(jvm->memory, list), words[6];

	for (uint64_t at = newest; at && at != stubs->source && stubs->all.count < MOST_ROUTINES &&
				   vm_read(jvm->memory, at, words, (start + 2) * WORD_SIZE);
	     at = words[0]) {
		struct hotspot_routine stub = { words[start], words[start + 1] };

		/* One that is still being generated has no end, and is read again later. */
		if (!stub.end && at == newest) {
			newest = words[0];
			continue;
		}
		hotspot_read_text(jvm->memory, words[2], stub.name, sizeof(stub.name));
		hotspot_shorten_stub_name(stub.name);
		*array_add(&stubs->all) = stub;
	}
	stubs->source = newest;
}

const struct hotspot_routine *hotspot_routine_find(const struct hotspot_routines *routines,
						   uint64_t address)
{
	for (size_t i = 0; i < routines->all.count; i++)
		if (address >= routines->all.items[i].start && address < routines->all.items[i].end)
			return &routines->all.items[i];
	return NULL;
}
