/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Capturing which function each of V8's frames is of, before the collector can move it. Part of
 * capture_vm.h.
 *
 * Native code can break the chain of frame pointers, so the copy of the stack is scanned for
 * whatever looks like a frame. That finds some dead ones too, which the unwinder never asks about.
 */
#pragma once

#include "capture.h"
#include "first_seen.h"
#include "v8_await.h"

#define V8_BATCH 16
#define V8_BATCHES 64
/* The words of a frame that are looked at, up to and with the saved frame pointer. */
#define V8_FRAME_WORDS (V8_FRAME_OFFSET / 8 + 1)
#define V8_LARGEST_FRAME (1 << 20)
/*
 * Each look at what has been seen misses the cache. So only this many frames from the leaf get one,
 * and the function of the youngest script beyond them, which is the likeliest to die soon.
 */
#define V8_WATCHED_FRAMES 6
/* A leaf this near to one that was seen is taken to be in code that the reader has read. */
#define V8_CODE_GRAIN_BITS 10

struct v8_scan {
	struct v8_capture layout;
	__u32 urgency;
	__u32 frames;
	__u32 offset; /* in the sample's data, of the next words to look at */
	__u32 end;
	__u64 to_address; /* what to add to an offset */
	__u64 reach;	  /* frames are taken only below this address */
	__u64 next_link;
	/* The frame before, since neighbours are often of one function or one script. */
	__u64 function;
	__u64 script;
	struct v8_identity identity;
	struct v8_identity youngest; /* beyond the watched frames */
	/* The functions of the first frame and the last. Either may only have looked like one. */
	__u64 innermost, outermost;
	struct v8_await_walk awaits;
};

_Static_assert(sizeof(struct v8_scan) <= CAPTURE_WORKSPACE_BYTES, "a scan fits the workspace");

static __always_inline bool v8_is_pointer(__u64 word)
{
	return (word & 7) == 1;
}

/* A new script is the likeliest to be dropped again soon. */
__noinline int v8_check_function(const struct v8_identity *identity)
{
	const struct sample *sample = current_sample();

	if (!sample || !identity ||
	    !is_first_seen(sample->tid,
			   identity->script_id + (identity->literal + 1ULL) * 0x10000001))
		return READ_LATER;
	return is_first_seen(sample->tid, ~(__u64)identity->script_id) ? READ_AT_ONCE : READ_SOON;
}

static __always_inline bool v8_identify(struct v8_scan *scan, __u64 function)
{
	struct v8_identity *identity = &scan->identity;
	struct {
		__u64 script;
		__u32 others[(V8_LITERAL_AFTER_SCRIPT - 8) / 4];
		__u32 literal;
	} shared = { 0 };

	scan->function = 0;
	if (read_target(&identity->shared, 8, (void *)function - 1 + scan->layout.shared_offset) ||
	    !v8_is_pointer(identity->shared) ||
	    read_target(&shared, sizeof(shared),
			(void *)identity->shared - 1 + scan->layout.script_offset))
		return false;
	identity->literal = shared.literal;
	identity->script_place = shared.script;
	if (shared.script != scan->script)
		read_target(&identity->script_id, 4, (void *)shared.script - 1 + V8_SCRIPT_ID + 4);
	scan->script = shared.script;
	scan->function = function;
	return true;
}

__noinline int v8_add_frame(struct v8_scan *scan, __u64 fp, __u64 function, __u64 offset)
{
	struct sample *sample = current_sample();
	struct v8_frame *frame = sample ? free_space(sample) : NULL;

	if (!frame || !scan || fp >= scan->reach ||
	    scan->frames >= settings.max_links + SAMPLE_VM_SPARE_FRAMES)
		return 0;
	if (function != scan->function && !v8_identify(scan, function))
		return 0;
	/* The register mostly holds some other object. */
	if (fp && scan->frames < V8_WATCHED_FRAMES)
		scan->urgency |= v8_check_function(&scan->identity);
	else if (fp && scan->identity.script_id >= scan->youngest.script_id)
		scan->youngest = scan->identity;
	if (fp)
		scan->outermost = function;
	if (!scan->innermost)
		scan->innermost = scan->outermost;
	*frame = (struct v8_frame){ .fp = fp, .identity = scan->identity };
	frame->identity.bytecode_offset = offset >> 32;
	scan->frames++;
	sample->data_size += sizeof(*frame);
	return 0;
}

/* `words` end with the frame pointer that the frame at `fp` would have saved. */
static __always_inline void v8_try_frame(struct v8_scan *scan, const __u64 *words, __u64 fp)
{
	const __u64 *record = words + V8_FRAME_WORDS - 1;

	if (*record - fp - 1 < V8_LARGEST_FRAME &&
	    !(((record[-V8_FRAME_CONTEXT / 8] ^ 1) | (record[-V8_FRAME_FUNCTION / 8] ^ 1)) & 7))
		v8_add_frame(scan, fp, record[-V8_FRAME_FUNCTION / 8], *words);
}

/* These three return whether there is more to scan. */

__noinline int v8_scan_words(struct v8_scan *scan)
{
	struct sample *sample = current_sample();

	if (!sample || !scan)
		return false;

	__u64 offset = scan->offset, last = scan->end - V8_FRAME_WORDS * 8;
	__u64 fp = scan->to_address + offset + V8_FRAME_OFFSET;

	barrier_var(offset);
	if (offset > settings.data_capacity)
		return false;

	const __u64 *words = (const __u64 *)(sample->data + offset);

	for (int i = 0; i < V8_BATCH; i++)
		v8_try_frame(scan, words + i, fp + i * 8);
	scan->offset += V8_BATCH * 8;
	return scan->offset <= last;
}

__noinline int v8_scan_batches(struct v8_scan *scan)
{
	for (int i = 0; i < V8_BATCHES; i++)
		if (!v8_scan_words(scan))
			return false;
	return true;
}

/* Beyond the copy there is only the chain to go by. */
__noinline int v8_follow_link(struct v8_scan *scan)
{
	__u64 words[V8_FRAME_WORDS];

	if (!scan)
		return false;

	__u64 fp = scan->next_link;

	if (read_target(words, sizeof(words), (void *)fp - V8_FRAME_OFFSET))
		return false;
	if (fp >= scan->to_address + scan->end)
		v8_try_frame(scan, words, fp);
	scan->next_link = words[V8_FRAME_WORDS - 1];
	return scan->next_link > fp;
}

__noinline int v8_follow_links(struct v8_scan *scan)
{
	for (int i = 0; i < LINK_BATCH; i++)
		if (!v8_follow_link(scan))
			return false;
	return true;
}

__noinline int v8_scan_stack(struct v8_scan *scan)
{
	const __u32 most =
		(settings.stack_bytes + SAMPLE_BLIND_BYTES) / (V8_BATCHES * V8_BATCH * 8);

	for (__u32 i = 0; i <= most; i++)
		if (!v8_scan_batches(scan))
			break;
	return 0;
}

__noinline int v8_follow_chain(struct v8_scan *scan)
{
	for (__u32 i = 0; i <= settings.max_links / LINK_BATCH; i++)
		if (!v8_follow_links(scan))
			break;
	return 0;
}

static __always_inline bool v8_await_read(struct v8_await_walk *walk, void *out, __u32 size,
					  __u64 address)
{
	return !read_target(out, size, (void *)address);
}

__noinline int v8_add_awaiter(struct v8_scan *scan)
{
	struct sample *sample = current_sample();
	struct v8_identity *out = sample ? free_space(sample) : NULL;

	if (!scan || !out || !v8_identify(scan, scan->awaits.generator.function))
		return false;
	scan->urgency |= v8_check_function(&scan->identity);
	*out = scan->identity;
	out->bytecode_offset = scan->awaits.generator.position >> 32;
	sample->data_size += sizeof(*out);
	return true;
}

/* Any function's page leads to its isolate. Fails unless that is running a promise's job. */
__noinline int v8_begin_awaiters(struct v8_scan *scan, __u64 function)
{
	if (!scan)
		return false;

	struct v8_await_walk *walk = &scan->awaits;
	__u64 at = v8_page_of(function);

	walk->layout = scan->layout.awaits;
	if (scan->layout.has_page_records)
		at = v8_await_field(walk, at + 1, 8);
	at = v8_await_field(walk, at + 1, scan->layout.page_collector);
	return v8_await_begin_job(walk, v8_await_field(walk, at + 1, scan->layout.microtask));
}

__noinline int v8_add_awaiters(struct v8_scan *scan)
{
	struct sample *sample = current_sample();
	struct sample_section *section = sample ? add_section(sample, V8_AWAITERS, 0) : NULL;

	if (!scan || !section)
		return 0;

	__u32 start = sample->data_size;

	for (int i = 0; i < V8_MOST_AWAIT_STEPS && v8_await_step(&scan->awaits); i++)
		if (scan->awaits.found && !v8_add_awaiter(scan))
			break;
	section->address = !scan->awaits.reaction;
	section->size = sample->data_size - start;
	return 0;
}

static __always_inline int capture_v8(const struct capture *capture, const struct vm_capture *vm)
{
	const struct v8_capture *layout = (const void *)vm->layout;
	struct sample *sample = current_sample();
	const struct span *stack = &capture->copied[SECTION_STACK];
	struct v8_scan *scan = current_workspace();
	struct sample_section *section = scan && sample ? add_section(sample, V8_FRAMES, 0) : NULL;

	if (!section)
		return READ_LATER;
	*scan = (struct v8_scan){
		.layout = *layout,
		.offset = stack->offset,
		.end = stack->offset + (stack->end - stack->start),
		.to_address = stack->start - stack->offset,
		.reach = stack->end,
		.next_link = sample->registers[REG_FP],
	};
	if (v8_is_pointer(sample->registers[V8_REG_FUNCTION]))
		v8_add_frame(scan, 0, sample->registers[V8_REG_FUNCTION], 0);
	if (stack->start)
		v8_scan_stack(scan);
	scan->reach = -1;
	if (capture->links)
		v8_follow_chain(scan);
	section->size = scan->frames * sizeof(struct v8_frame);
	if (settings.with_tasks && layout->microtask && scan->innermost &&
	    (v8_begin_awaiters(scan, scan->innermost) || v8_begin_awaiters(scan, scan->outermost)))
		v8_add_awaiters(scan);
	if (scan->youngest.shared)
		scan->urgency |= v8_check_function(&scan->youngest);
	if (scan->frames &&
	    sample->registers[REG_PC] - vm->bias - layout->file_code >= layout->file_code_size)
		scan->urgency |=
			is_first_seen(sample->tid, sample->registers[REG_PC] >> V8_CODE_GRAIN_BITS)
				? READ_SOON
				: READ_LATER;
	return scan->urgency;
}
