/*
 * Usage: compare_inlining PID. Samples a JVM that has -XX:+DebugNonSafepoints until stdin closes.
 * Each sample's innermost Java frame is named again from the positions at safepoints alone, as if
 * the JVM had no flag, and judged by all the positions. Prints how many samples got each verdict.
 */
#include <stdio.h>

#include "comparing.h"
#include "runtimes/hotspot/places.h"
#include "runtimes/hotspot/process.h"

#define DEEPEST 256
/* From JDK 11, a set of maps starts with two numbers, and then has two for each: an offset first.
 */
#define MAP_PAIR 8

enum verdict {
	EXACT,
	COARSE, /* a caller of the method that is running */
	WRONG,
	VERDICTS,
};

struct judge {
	struct sample_sink sink;
	struct idmap thinned; /* blobs, by the id of the whole one */
	size_t verdicts[VERDICTS];
	size_t by_next_position[VERDICTS];
	size_t unmarked; /* coarse, but not said to be */
};

/* Returns a copy that has only the positions of the safepoints. */
static struct hotspot_blob *thin(struct hotspot_jvm *jvm, const struct hotspot_blob *whole)
{
	struct hotspot_blob *blob = alloc_copy(whole, sizeof(*whole));
	uint64_t maps = vm_read_word(jvm->memory, blob->address + jvm->layout.blob_oop_maps);
	uint64_t count = hotspot_read_number(jvm, maps + jvm->layout.oop_map_count, 4);

	memset(&blob->scopes.positions, 0, sizeof(blob->scopes.positions));
	blob->scopes.is_detailed = false;
	blob->flow = (struct hotspot_flow){ 0 };
	blob->places = NULL;
	for (uint64_t i = 1; i <= count; i++) {
		uint32_t offset = (uint32_t)hotspot_read_number(jvm, maps + i * MAP_PAIR, 4);
		size_t index = hotspot_scopes_search(&whole->scopes, offset);

		if (!hotspot_scopes_has_position(&whole->scopes, offset))
			abort();
		*array_add(&blob->scopes.positions) = whole->scopes.positions.items[index];
	}
	return blob;
}

/* The methods from the innermost. */
static size_t list_methods(const struct hotspot_jvm *jvm, const struct hotspot_blob *blob,
			   uint32_t number, uint64_t out[DEEPEST])
{
	struct hotspot_scope scope;
	size_t count = 0;

	out[0] = blob->method;
	for (;
	     count < DEEPEST && number && hotspot_scopes_decode(&blob->scopes, jvm, number, &scope);
	     number = scope.caller)
		out[count++] = scope.method;
	return MAX(count, 1);
}

static enum verdict compare(const struct hotspot_jvm *jvm, const struct hotspot_blob *blob,
			    uint32_t named, uint32_t running)
{
	uint64_t ours[DEEPEST], truth[DEEPEST];
	size_t count = list_methods(jvm, blob, named, ours);
	size_t true_count = list_methods(jvm, blob, running, truth);

	if (count > true_count ||
	    memcmp(ours, truth + true_count - count, count * sizeof(*ours)) != 0)
		return WRONG;
	return count == true_count ? EXACT : COARSE;
}

static uint32_t next_scope(const struct hotspot_scopes *scopes, uint32_t offset)
{
	size_t index = hotspot_scopes_search(scopes, offset);

	return index < scopes->positions.count ? scopes->positions.items[index].scope : 0;
}

static bool is_in_body(const struct hotspot_blob *blob, const struct physical_frame *frame)
{
	return blob && blob->code.kind == BLOB_METHOD && blob->level &&
	       frame->pc > blob->code.start + blob->prologue_size &&
	       frame->cfa - frame->sp >= blob->frame_size;
}

static void judge_frame(struct judge *judge, struct hotspot_process *hotspot,
			const struct physical_frame *frame)
{
	struct hotspot_jvm *jvm = &hotspot->jvm;
	const struct hotspot_blob *whole = hotspot_blob_find(&hotspot->code, frame->pc);

	if (!is_in_body(whole, frame)) {
		judge->verdicts[EXACT]++;
		judge->by_next_position[EXACT]++;
		return;
	}
	if (!idmap_get(&judge->thinned, whole->code.id))
		idmap_set(&judge->thinned, whole->code.id, thin(jvm, whole));

	struct hotspot_blob *blob = idmap_get(&judge->thinned, whole->code.id);
	uint32_t offset = (uint32_t)(frame->pc - blob->code.start);
	uint32_t running = next_scope(&whole->scopes, offset);
	struct hotspot_place place =
		hotspot_place_find(&hotspot->lifetimes, blob, offset, frame->where.is_return);
	enum verdict verdict = compare(jvm, blob, place.scope, running);

	judge->verdicts[verdict]++;
	judge->unmarked += verdict == COARSE && !place.hides_inlined;
	judge->by_next_position[compare(jvm, blob, next_scope(&blob->scopes, offset), running)]++;
}

static void judge_sample(struct sample_sink *sink, const struct resolved_sample *sample)
{
	for (size_t i = 0; i < sample->function_count; i++) {
		if (!sample->functions[i].vm || !sample->functions[i].call.tier)
			continue;

		struct hotspot_process *hotspot =
			CONTAINER_OF(sample->functions[i].vm, struct hotspot_process, vm);

		hotspot->vm.memory.allowance = SIZE_MAX / 2;
		judge_frame(CONTAINER_OF(sink, struct judge, sink), hotspot,
			    sample->functions[i].physical);
		break;
	}
}

int main(int argc, char **argv)
{
	static struct pipeline pipeline;
	static struct judge judge = { .sink.add = judge_sample };

	if (!compare_until_input_ends(&pipeline, argc, argv, &judge.sink))
		return 1;
	printf("exact %zu\ncoarse %zu\nwrong %zu\nunmarked %zu\nwrong_by_next_position %zu\n",
	       judge.verdicts[EXACT], judge.verdicts[COARSE], judge.verdicts[WRONG], judge.unmarked,
	       judge.by_next_position[WRONG]);
	return 0;
}
