#include "jit/code.h"

#include <string.h>

#include "base/log.h"

/* A node, a jit_code and what malloc() adds. */
#define RANGE_BYTES 136

struct jit_code *jit_code_create(uint64_t address, uint32_t size, const char *name)
{
	size_t length = strlen(name) + 1;
	struct jit_code *code =
		alloc_bytes(MAX(sizeof(*code), offsetof(struct jit_code, name) + length));

	*code = (struct jit_code){ .address = address, .size = size };
	memcpy(code->name, name, length);
	return code;
}

static void destroy(struct timeline_item *item)
{
	free(CONTAINER_OF(item, struct jit_code, item));
}

static size_t weigh(const struct timeline_item *item)
{
	return RANGE_BYTES +
	       (item ? strlen(CONTAINER_OF(item, const struct jit_code, item)->name) : 0);
}

void jit_code_timeline_init(struct timeline *timeline)
{
	timeline_init(timeline, destroy);
	timeline->weigh = weigh;
}

void jit_code_add(struct timeline *timeline, struct jit_code *code, uint64_t since)
{
	timeline_add(timeline, code->address, code->address + code->size, since, &code->item);
}

static void add_unknown(struct timeline *timeline, uint64_t address, uint32_t size, uint64_t since)
{
	struct jit_code *unknown = jit_code_create(address, size, "");

	unknown->offset = UINT64_MAX;
	jit_code_add(timeline, unknown, since);
}

bool jit_code_add_between(struct timeline *timeline, struct jit_code *code, uint64_t absent_at,
			  uint64_t present_at)
{
	struct timeline_range hull = { .start = UINT64_MAX };
	uint64_t end = code->address + code->size;

	if (absent_at >= present_at) {
		jit_code_add(timeline, code, present_at);
		return false;
	}
	code->seen = present_at;
	for (EACH_RANGE(walk, timeline, code->address, end, present_at)) {
		hull.start = MIN(hull.start, walk.range.start);
		hull.end = MAX(hull.end, walk.range.end);
		hull.since = MAX(hull.since, walk.range.since);
	}
	if (hull.start > code->address || hull.end < end)
		jit_code_add(timeline, code, absent_at + 1);
	if (!hull.end)
		return false;

	uint64_t start = MAX(hull.start, code->address);
	uint32_t size = (uint32_t)(MIN(hull.end, end) - start);

	add_unknown(timeline, start, size, absent_at + 1);
	/* A find has the time at which its look ended, and may have been replaced by then. */
	if (hull.since > absent_at)
		add_unknown(timeline, start, size, hull.since);
	jit_code_add(timeline, code, present_at);
	return true;
}

/* Whether the timeline, or the total that it is part of, weighs `times` its limit. */
static bool is_over(const struct timeline *timeline, size_t max_bytes, size_t times)
{
	return timeline->weight >= times * max_bytes ||
	       (timeline->total && timeline->total->weight >= times * timeline->total->limit);
}

bool jit_code_refuse(struct timeline *timeline, size_t max_bytes, uint64_t address, uint32_t size,
		     uint64_t since)
{
	if (!is_over(timeline, max_bytes, 1))
		return false;

	const struct jit_code *old = jit_code_of(timeline_find_past(timeline, address, UINT64_MAX));

	if (old && old->name[0] && !is_over(timeline, max_bytes, 2))
		add_unknown(timeline, address, size, since);
	return true;
}

void jit_code_log_refusal(const struct timeline *timeline, size_t max_bytes, const char *path,
			  bool *warned)
{
	/* The refusal may itself have dropped a name, and so brought the weight under the limit. */
	if (timeline->weight >= max_bytes || !timeline->total)
		log_once(warned,
			 "%s: its functions take more than the limit of %zu MiB; further ones get "
			 "no names",
			 path, max_bytes / MIB);
	else
		log_once(warned,
			 "%s: further functions get no names, since those of all processes take "
			 "more than the limit of %zu MiB; profile fewer processes at once",
			 path, timeline->total->limit / MIB);
}

bool jit_code_equal(const struct jit_code *a, const struct jit_code *b)
{
	return a->address == b->address && a->size == b->size && !strcmp(a->name, b->name);
}
