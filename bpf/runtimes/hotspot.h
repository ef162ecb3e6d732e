/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Capturing the callers that a running virtual thread has on the Java heap. Part of capture_vm.h.
 */
#pragma once

#include "capture.h"
#include "hotspot_abi.h"

/* Each opens a chunk, or copies up to a page of one. */
#define HOTSPOT_MOST_STEPS 128

struct hotspot_walk {
	struct hotspot_capture layout;
	__u64 chunk;	 /* the next one */
	__u64 next, end; /* of what is left to copy */
	__u64 room;
};

_Static_assert(sizeof(struct hotspot_capture) <= sizeof(((struct vm_capture *)0)->layout),
	       "the layout fits the settings");

/* Gives 0 for a number that cannot be read. */
static __always_inline __u64 hotspot_number_at(__u64 address, __u32 size)
{
	__u64 number = 0;

	read_target(&number, size, (void *)address);
	return number;
}

/* Returns the object that a field or a handle refers to, or 0. */
__noinline __u64 hotspot_follow(const struct hotspot_walk *walk, __u64 address, __u32 is_compressed)
{
	if (!walk)
		return 0;

	__u64 reference = is_compressed ? hotspot_number_at(address, 4)
					: hotspot_number_at(address, WORD_SIZE);
	__u64 object = hotspot_decode(&walk->layout.references, reference, is_compressed);

	return object && !hotspot_is_forwarded(hotspot_number_at(object, WORD_SIZE)) ? object : 0;
}

static __always_inline __u64 hotspot_follow_field(const struct hotspot_walk *walk, __u64 object,
						  __u32 field)
{
	return object ? hotspot_follow(walk, object + field, walk->layout.references.is_compressed)
		      : 0;
}

/* These two return whether there is more to do. */
__noinline int hotspot_open_chunk(struct hotspot_walk *walk)
{
	struct sample *sample = current_sample();
	__u64 *size = sample ? free_space(sample) : NULL;

	if (!size || !walk || !walk->chunk)
		return false;

	const struct hotspot_capture *layout = &walk->layout;
	__u64 chunk = walk->chunk, top = hotspot_number_at(chunk + layout->top, 4);
	__u64 end = hotspot_number_at(chunk + layout->end, 4);

	if (layout->arguments)
		end -= hotspot_number_at(chunk + layout->arguments, 4);
	walk->chunk = hotspot_follow_field(walk, chunk, layout->parent);
	if (top >= end)
		return true;
	walk->next = chunk + layout->frames + top * WORD_SIZE - FRAME_RECORD_SIZE;
	walk->end = chunk + layout->frames + end * WORD_SIZE;
	*size = walk->end - walk->next;
	sample->data_size += sizeof(*size);
	return true;
}

__noinline int hotspot_copy_frames(struct hotspot_walk *walk)
{
	struct sample *sample = current_sample();
	void *out = sample ? free_space(sample) : NULL;

	if (!out || !walk)
		return false;

	__u64 size = walk->end - walk->next;

	size = size < walk->room ? size : walk->room;
	size = size < SAMPLE_PAGE ? size : SAMPLE_PAGE;
	barrier_var(size);
	size = ((size - 1) & (SAMPLE_PAGE - 1)) + 1;
	if (!walk->room || read_target(out, size, (void *)walk->next))
		return false;
	sample->data_size += size;
	walk->next += size;
	walk->room -= size;
	return true;
}

__noinline int hotspot_step(struct hotspot_walk *walk)
{
	return walk &&
	       (walk->next == walk->end ? hotspot_open_chunk(walk) : hotspot_copy_frames(walk));
}

/* In a thread that does not run Java, this may follow nonsense. The reader never looks at that. */
__noinline int hotspot_find_chunk(struct hotspot_walk *walk, __u64 thread_pointer)
{
	if (!walk)
		return false;

	const struct hotspot_capture *layout = &walk->layout;
	struct hotspot_references *references = &walk->layout.references;
	__u64 thread = hotspot_number_at(thread_pointer + layout->thread_slot, WORD_SIZE);
	__u64 handle = thread ? hotspot_number_at(thread + layout->thread_object, WORD_SIZE) : 0;

	if (!handle)
		return false;
	if (references->bad_mask_address)
		references->bad_mask = hotspot_number_at(references->bad_mask_address, WORD_SIZE);
	if (references->colour_bits_address)
		references->colour_bits =
			hotspot_number_at(references->colour_bits_address, WORD_SIZE);

	__u64 continuation = hotspot_follow_field(walk, hotspot_follow(walk, handle, false),
						  layout->continuation);

	walk->chunk = hotspot_follow_field(walk, continuation, layout->tail);
	return walk->chunk != 0;
}

static __always_inline int capture_hotspot(const struct capture *capture,
					   const struct vm_capture *vm)
{
	struct sample *sample = current_sample();
	struct hotspot_walk *walk = current_workspace();

	if (!sample || !walk)
		return READ_LATER;
	walk->layout = *(const struct hotspot_capture *)vm->layout;
	if (!hotspot_find_chunk(walk, capture->thread_pointer))
		return READ_LATER;

	struct sample_section *section = add_section(sample, HOTSPOT_CHUNKS, 0);
	__u32 start = sample->data_size;
	__u64 on_stack = capture->copied[SECTION_STACK].end - capture->copied[SECTION_STACK].start;

	if (!section)
		return READ_LATER;
	walk->next = walk->end = 0;
	/* They are part of the stack, so they have what is left of its room. */
	walk->room =
		on_stack < settings.stack_bytes ? (settings.stack_bytes - on_stack) & ~7ULL : 0;
	for (int i = 0; i < HOTSPOT_MOST_STEPS; i++)
		if (!hotspot_step(walk))
			break;
	section->size = sample->data_size - start;
	return READ_LATER;
}
