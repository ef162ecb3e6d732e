#include "jit/index.h"

#include "base/file.h"

/* A map that goes on for this long after the dump's last record has outlived it. */
#define DUMP_SILENCE (200 * MILLISECOND)

void jit_index_init(struct jit_index *index)
{
	*index = (struct jit_index){ 0 };
	jit_code_timeline_init(&index->dumped);
	packed_code_init(&index->packed, &index->dumped);
	jit_code_timeline_init(&index->mapped);
}

void jit_index_deinit(struct jit_index *index)
{
	timeline_deinit(&index->dumped);
	packed_code_deinit(&index->packed);
	timeline_deinit(&index->mapped);
	for (EACH_VALUE(dump, &index->dumps))
		jit_dump_destroy(dump);
	array_free(&index->dumps);
	jit_map_destroy(index->map);
}

struct jit_dump *jit_index_add_dump(struct jit_index *index, int fd, const char *path,
				    struct jit_writer *writer)
{
	return *array_add(&index->dumps) = jit_dump_create(fd, path, &index->dumped, writer);
}

void jit_index_set_map(struct jit_index *index, int fd, const char *path, struct jit_writer *writer)
{
	struct jit_map *old = index->map;

	index->map = jit_map_create(fd, path, &index->mapped, writer);
	if (old) {
		index->map->polled = old->polled;
		index->map->good_lines = old->good_lines;
		index->map->base = old->base + old->tail.end + 1;
		jit_map_finish(old);
		jit_map_destroy(old);
	}
}

static bool load_dump(struct jit_index *index, int fd, const char *path, struct error *error)
{
	struct jit_dump *dump = jit_index_add_dump(index, fd, path, NULL);

	do {
		if (!jit_dump_poll(dump, error))
			return false;
	} while (dump->has_backlog);
	jit_dump_finish(dump);
	if (!dump->reader.searching)
		jit_reader_log_ending(&dump->reader);
	return true;
}

static bool load_map(struct jit_index *index, int fd, const char *path, struct error *error)
{
	jit_index_set_map(index, fd, path, NULL);
	do
		jit_map_poll(index->map);
	while (index->map->has_backlog);
	if (index->map->bad_lines && !index->map->good_lines)
		return error_fail(
			error,
			"%s is neither a jitdump (wrong magic) nor a perf map (no line "
			"is ADDRESS SIZE NAME in UTF-8); use jit-PID.dump or perf-PID.map",
			path);
	jit_map_finish(index->map);
	return true;
}

bool jit_index_load(struct jit_index *index, const char *path, struct error *error)
{
	int fd = file_open_regular(path, error);
	uint8_t magic[4];

	if (fd < 0)
		return false;
	if (file_read(fd, 0, magic, sizeof(magic)) && jit_header_has_magic(magic))
		return load_dump(index, fd, path, error);
	return load_map(index, fd, path, error);
}

/* Whether a record that would have superseded `match` by `time` may be missing. */
static bool may_be_stale(const struct jit_match *match, uint64_t time)
{
	const struct jit_dump *dump = match->code->dump;

	return dump && dump->writer &&
	       (jit_dump_is_behind(dump, time) || jit_dump_has_gap(dump, match->since, time));
}

static bool map_overrules(const struct jit_match *dumped, const struct jit_match *mapped,
			  uint64_t time)
{
	const struct jit_code *code = dumped->code;

	if (!code)
		return true;
	if (mapped->since > time)
		return false;
	return !code->dump || dumped->since > time || may_be_stale(dumped, time) ||
	       mapped->since > code->dump->newest + DUMP_SILENCE;
}

static struct jit_match find_in(const struct timeline *timeline, uint64_t address, uint64_t time)
{
	struct timeline_range range = timeline_find(timeline, address, time);
	const struct jit_code *code = jit_code_of(range);
	uint64_t since = code ? MAX(range.since, code->seen) : range.since;

	return (struct jit_match){
		.code = code,
		.since = since,
		.may_have_come = range.since <= time && time < since,
		.reused = range.reused,
	};
}

struct jit_match jit_index_find(const struct jit_index *index, uint64_t address, uint64_t time)
{
	struct jit_match dumped = find_in(&index->dumped, address, time);
	struct jit_match mapped = find_in(&index->mapped, address, time);

	if (mapped.code && dumped.code && jit_code_equal(dumped.code, mapped.code))
		return dumped;
	if (mapped.code && map_overrules(&dumped, &mapped, time)) {
		mapped.may_be_wrong = index->map->has_backlog ||
				      (index->map->tail.is_unreadable && mapped.reused);
		return mapped;
	}

	/* Code at an address that has never been reused is very likely still there. */
	if (dumped.code && dumped.since <= time && may_be_stale(&dumped, time))
		dumped.may_be_wrong = dumped.reused || dumped.code->dump->has_backlog;
	return dumped;
}

bool jit_index_is_sure(const struct jit_index *index, uint64_t time)
{
	for (EACH_VALUE(dump, &index->dumps))
		if (dump->gap_count || jit_dump_is_behind(dump, time))
			return false;
	return !index->map || !(index->map->has_backlog || index->map->tail.is_unreadable);
}

void jit_index_mark_dumps(struct jit_index *index)
{
	for (EACH_VALUE(dump, &index->dumps))
		dump->has_code = dump->has_foreign_code;
	for (EACH_RANGE(walk, &index->dumped, 0, UINT64_MAX, UINT64_MAX))
		if (walk.range.item && jit_code_of(walk.range)->dump)
			jit_code_of(walk.range)->dump->has_code = true;
}

void jit_index_advance(struct jit_index *index, uint64_t horizon)
{
	timeline_advance(&index->dumped, horizon);
	timeline_advance(&index->mapped, horizon);
}

void jit_index_pin(struct jit_index *index, uint64_t time)
{
	timeline_pin(&index->dumped, time);
	timeline_pin(&index->mapped, time);
}

void jit_index_unpin(struct jit_index *index, uint64_t time)
{
	timeline_unpin(&index->dumped, time);
	timeline_unpin(&index->mapped, time);
}

void jit_index_finish(const struct jit_index *index)
{
	for (EACH_VALUE(dump, &index->dumps))
		jit_dump_finish(dump);
	if (index->map)
		jit_map_finish(index->map);
}
