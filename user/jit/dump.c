#include "jit/dump.h"

#include <inttypes.h>

#include "arch/counter.h"
#include "base/log.h"
#include "jit/packed_code.h"

/* Chunks read in one poll, so that one huge dump holds nothing else up. */
#define POLL_CHUNKS 32
#define DAMAGE_REPORTS 3
#define MAX_WAITING_LINES (256 * KIB)
#define LATE (10 * MILLISECOND)
/* How long HotSpot's event about a method is taken to wait in its queue, while the method runs. */
#define EVENT_DELAY (50 * MILLISECOND)

static bool reread(const void *source, uint64_t offset, void *out, size_t size)
{
	const struct jit_dump *dump = source;
	const struct tail *tail = &dump->reader.tail;

	return offset >= dump->base && offset - dump->base + size <= tail_offset(tail) &&
	       tail_reread(tail, offset - dump->base, out, size);
}

struct jit_dump *jit_dump_create(int fd, const char *path, struct timeline *timeline,
				 struct jit_writer *writer)
{
	struct jit_dump *dump = alloc_one(struct jit_dump);

	jit_reader_init(&dump->reader, fd, path);
	dump->bytes = block_source_of(writer ? writer->blocks : NULL, reread, dump);
	dump->timeline = timeline;
	dump->writer = writer;
	return dump;
}

void jit_dump_destroy(struct jit_dump *dump)
{
	jit_reader_deinit(&dump->reader);
	idmap_deinit(&dump->lines);
	free(dump);
}

void jit_dump_close(struct jit_dump *dump)
{
	tail_close(&dump->reader.tail);
	idmap_deinit(&dump->lines);
	dump->has_backlog = false;
}

/* When a record took effect: at some moment from `earliest` to `time`. */
struct moment {
	uint64_t earliest;
	uint64_t time;
};

static struct moment date_record(struct jit_dump *dump, uint64_t stamp, uint64_t now)
{
	uint64_t time = stamp;

	if (!dump->writer)
		return (struct moment){ .earliest = time, .time = time };
	if (!timebase_convert(&dump->timebase, dump->writer, stamp, now, &time)) {
		log_once(&dump->warned_clock,
			 "%s: its timestamps fit neither CLOCK_MONOTONIC nor the " ARCH_COUNTER_NAME
			 "; dating its records by when they appear",
			 dump->reader.path);
		time = dump->polled ? now : MAX(dump->newest, dump->writer->executed);
		return (struct moment){
			.earliest = dump->polled ? dump->polled : time,
			.time = time,
		};
	}
	dump->writes_late |= time + LATE < dump->polled;
	return (struct moment){ .earliest = time, .time = time };
}

/* A forked child can go on writing to its parent's file. */
static struct timeline *timeline_for(const struct jit_dump *dump, uint32_t pid, uint64_t address,
				     uint64_t time)
{
	struct jit_writer *writer = dump->writer;

	if (!writer || !writer->route || !pid || pid == writer->pid ||
	    pid == dump->reader.header.pid)
		return dump->timeline;
	return writer->route(writer, pid, address, time);
}

/*
 * An UNWINDING_INFO record serves the next LOAD, and may serve more. It stops serving once one of
 * them is overwritten, since its rules would then be applied to other code.
 */
static void attach_unwind_info(struct jit_dump *dump, const struct timeline *timeline,
			       struct jit_code *code)
{
	if (!dump->unwind_offset)
		return;
	if (dump->anchor_offset) {
		const struct jit_code *old =
			jit_code_of(timeline_find_past(timeline, code->address, UINT64_MAX));

		if ((old && old->dump == dump && old->offset >= dump->anchor_offset) ||
		    code->offset - dump->unwind_offset > UINT32_MAX) {
			dump->unwind_offset = 0;
			return;
		}
	} else {
		dump->anchor_offset = code->offset;
	}
	code->unwind_back = (uint32_t)(code->offset - dump->unwind_offset);
	code->anchor_back = (uint32_t)(code->offset - dump->anchor_offset);
}

/* Lines are matched by address, since JITLink writes those of many functions before any LOAD. */
static void put_lines(struct jit_dump *dump, const struct jit_record *record)
{
	if (dump->lines.count >= MAX_WAITING_LINES)
		idmap_deinit(&dump->lines);
	idmap_set(&dump->lines, record->debug_info.code_addr,
		  (void *)(dump->base + record->offset));
}

/* Returns how far back the LOAD's lines are, or 0. */
static uint32_t take_lines(struct jit_dump *dump, const struct jit_record *record)
{
	uint64_t offset = (uintptr_t)idmap_get(&dump->lines, record->load.code_addr);
	uint64_t back = dump->base + record->offset - offset;

	idmap_remove(&dump->lines, record->load.code_addr);
	return offset && back <= UINT32_MAX ? (uint32_t)back : 0;
}

static bool is_repeated(const struct timeline *timeline, const struct jit_code *code, uint64_t time)
{
	const struct jit_code *old = jit_code_of(timeline_find_past(timeline, code->address, time));

	return old && jit_code_equal(old, code);
}

static void apply_load(struct jit_dump *dump, struct timeline *timeline,
		       const struct jit_record *record, struct moment moment, uint32_t lines_back)
{
	const struct jitdump_load *load = &record->load;
	struct jit_code *code =
		jit_code_create(load->code_addr, (uint32_t)load->code_size, record->name);

	code->dump = dump;
	code->offset = dump->base + record->offset;
	code->index = (uint32_t)load->code_index;
	code->has_bytes = cursor_left(&record->rest) >= load->code_size && !dump->reader.swapped;
	code->lines_back = lines_back;
	attach_unwind_info(dump, timeline, code);
	if (load->code_index & JITDUMP_INDEX_IS_LATE && !is_repeated(timeline, code, moment.time))
		moment.earliest -= MIN(moment.earliest, EVENT_DELAY);

	bool is_packed =
		moment.earliest >= moment.time && packed_code_add(timeline, code, moment.time);

	if (!is_packed)
		jit_code_add_between(timeline, code, moment.earliest, moment.time);
	if (load->code_index == JITDUMP_INDEX_OF_LOSS && !code->name[0])
		log_once(&dump->warned_loss,
			 "%s could not be written to, so JIT code is unnamed until it can; free "
			 "some space on its file system",
			 dump->reader.path);
	else if (dump->writer && dump->writer->on_code)
		dump->writer->on_code(dump->writer, code, moment.time);
	if (is_packed)
		free(code);
}

/* Returns NULL if the code that has moved is unknown. */
static const struct jit_code *find_moved(const struct timeline *timeline,
					 const struct jitdump_move *move)
{
	const struct jit_code *found = NULL;
	uint64_t from = move->old_code_addr;

	for (EACH_RANGE(walk, timeline, from, from + move->code_size, UINT64_MAX)) {
		const struct jit_code *code = jit_code_of(walk.range);

		if (code && code->address == from && code->index == (uint32_t)move->code_index &&
		    (!found || code->offset > found->offset))
			found = code;
	}
	return found;
}

static void apply_move(struct timeline *timeline, const struct jitdump_move *move, uint64_t time)
{
	uint64_t from = move->old_code_addr;
	/* Code that we cannot identify still displaces what was at its destination. */
	const struct jit_code *old = find_moved(timeline, move);
	struct jit_code *code = jit_code_create(move->new_code_addr, (uint32_t)move->code_size,
						old ? old->name : "");

	code->offset = UINT64_MAX;
	if (old) {
		code->dump = old->dump;
		code->offset = old->offset;
		code->index = old->index;
		code->unwind_back = old->unwind_back;
		code->anchor_back = old->anchor_back;
		code->lines_back = old->lines_back;
		code->has_bytes = old->has_bytes && old->size >= code->size;
	}
	if (old && old == jit_code_of(timeline_find_past(timeline, from, time)))
		timeline_add(timeline, from, from + old->size, time, NULL);
	jit_code_add(timeline, code, time);
}

void jit_dump_add_gap(struct jit_dump *dump)
{
	dump->gaps[dump->gap_count++ % ARRAY_SIZE(dump->gaps)] = dump->newest;
}

/* Where records are missing, those before must not be taken to describe a later LOAD. */
static void forget_details(struct jit_dump *dump)
{
	dump->unwind_offset = 0;
	idmap_deinit(&dump->lines);
}

static void note_gap(struct jit_dump *dump)
{
	jit_dump_add_gap(dump);
	forget_details(dump);
}

static void apply_record(struct jit_dump *dump, const struct jit_record *record, uint64_t now)
{
	bool is_load = record->prefix.id == JITDUMP_LOAD;

	dump->records++;
	dump->has_moves |= record->prefix.id == JITDUMP_MOVE;
	if (record->prefix.id == JITDUMP_HOLE)
		forget_details(dump);
	if (record->prefix.id == JITDUMP_UNWINDING_INFO) {
		const struct jitdump_unwinding_info *info = &record->unwinding_info;
		bool has_rules = info->unwind_data_size > info->eh_frame_hdr_size;

		dump->unwind_offset = has_rules ? dump->base + record->offset : 0;
		dump->anchor_offset = 0;
	}
	if (record->prefix.id == JITDUMP_DEBUG_INFO)
		put_lines(dump, record);
	if (!is_load && record->prefix.id != JITDUMP_MOVE)
		return;

	struct moment moment = date_record(dump, record->prefix.timestamp, now);
	size_t max_bytes = jit_writer_max_bytes(dump->writer);
	uint32_t lines_back = is_load ? take_lines(dump, record) : 0;
	uint64_t address = is_load ? record->load.code_addr : record->move.new_code_addr;
	uint64_t size = is_load ? record->load.code_size : record->move.code_size;
	struct timeline *timeline = timeline_for(dump, record->load.pid, address, moment.time);

	dump->has_foreign_code |= timeline && timeline != dump->timeline;
	dump->newest = MAX(dump->newest, moment.time);
	dump->complete_until = MAX(dump->complete_until, moment.time);
	if (timeline && size &&
	    jit_code_refuse(timeline, max_bytes, address, (uint32_t)size, moment.time)) {
		jit_code_log_refusal(timeline, max_bytes, dump->reader.path, &dump->warned_full);
		note_gap(dump);
	} else if (!timeline || !size || (dump->writer && moment.time < dump->writer->executed)) {
		if (!dump->anchor_offset)
			dump->unwind_offset = 0;
	} else if (is_load) {
		apply_load(dump, timeline, record, moment, lines_back);
	} else {
		apply_move(timeline, &record->move, moment.time);
	}
}

static void start_stream(struct jit_dump *dump)
{
	const struct jitdump_header *header = &dump->reader.header;

	/* A dump inherited through fork() has records older than the process. */
	if (dump->writer)
		timebase_start(&dump->timebase, header->flags & JITDUMP_FLAG_ARCH_TIMESTAMP,
			       header->pid == dump->writer->pid ? dump->writer->started : 0);
}

static bool is_held_back(const struct jit_dump *dump)
{
	const struct tail *tail = &dump->reader.tail;

	return tail->end > (uint64_t)tail->status.st_size || jit_reader_is_cut(&dump->reader);
}

bool jit_dump_poll(struct jit_dump *dump, struct error *error)
{
	uint64_t start = jit_writer_now(dump->writer), now = start;
	struct jit_record record;
	unsigned chunks = 0;

	dump->has_backlog = false;
	while (!dump->failed) {
		uint64_t end = dump->reader.tail.end;

		switch (jit_reader_next(&dump->reader, &record, error)) {
		case JIT_READ_HEADER:
			start_stream(dump);
			break;
		case JIT_READ_RECORD:
			apply_record(dump, &record, now);
			break;
		case JIT_READ_DAMAGE:
			dump->skipped_bytes += dump->reader.damage.size;
			if (dump->damage_reports++ < DAMAGE_REPORTS)
				jit_reader_log_damage(&dump->reader);
			note_gap(dump);
			break;
		case JIT_READ_RESTARTED:
			log_once(&dump->warned_restart,
				 "%s was truncated; reading it from the start", dump->reader.path);
			dump->base += end;
			note_gap(dump);
			/* fallthrough */
		case JIT_READ_AGAIN:
			now = jit_writer_now(dump->writer);
			dump->has_backlog = ++chunks > POLL_CHUNKS;
			if (dump->has_backlog)
				return true;
			break;
		case JIT_READ_IDLE:
			dump->has_backlog = false;
			dump->polled = start;
			/* Now and then, a block ends just where a record does. */
			dump->writes_blocks =
				dump->reader.tail.status.st_size % TAIL_WRITERS_BLOCK == 0 &&
				(dump->writes_blocks || is_held_back(dump));
			return true;
		case JIT_READ_FAILED:
			dump->failed = true;
			return false;
		}
	}
	return true;
}

bool jit_dump_add_unflushed(struct jit_dump *dump, uint64_t offset, const uint8_t *data,
			    size_t size, uint64_t time, struct error *error)
{
	if (offset > dump->reader.tail.end)
		return true;
	tail_add_unflushed(&dump->reader.tail, offset, data, size);
	if (!jit_dump_poll(dump, error))
		return false;
	if (!dump->has_backlog && !jit_reader_is_cut(&dump->reader))
		dump->complete_until = MAX(dump->complete_until, time);
	return true;
}

bool jit_dump_is_behind(const struct jit_dump *dump, uint64_t time)
{
	return time > dump->complete_until && !dump->failed &&
	       (dump->has_backlog || dump->reader.tail.is_unreadable || dump->writes_blocks ||
		is_held_back(dump));
}

bool jit_dump_has_gap(const struct jit_dump *dump, uint64_t from, uint64_t to)
{
	for (size_t i = 0; i < MIN(dump->gap_count, ARRAY_SIZE(dump->gaps)); i++)
		if (from <= dump->gaps[i] && dump->gaps[i] < to)
			return true;
	return false;
}

void jit_dump_finish(const struct jit_dump *dump)
{
	if (dump->reader.searching)
		jit_reader_log_damage(&dump->reader);
	if (dump->damage_reports > DAMAGE_REPORTS)
		log_line("%s: skipped %" PRIu64 " bytes in all, in %u places", dump->reader.path,
			 dump->skipped_bytes, dump->damage_reports);
}
