#include "jit/reader.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"

/* Records step back a little in time. Forward, a process can be idle for a year. */
#define TIME_BEHIND (60 * SECOND)
#define TIME_AHEAD (1ULL << 57)

void jit_reader_init(struct jit_reader *reader, int fd, const char *path)
{
	*reader = (struct jit_reader){ .path = alloc_string(path), .at_start = true };
	tail_init(&reader->tail, fd);
}

void jit_reader_deinit(struct jit_reader *reader)
{
	tail_deinit(&reader->tail);
	free(reader->path);
}

static struct cursor window_from(const struct jit_reader *reader, size_t skip)
{
	struct cursor window = tail_window(&reader->tail);

	window.swapped = reader->swapped;
	cursor_take(&window, skip);
	return window;
}

static size_t window_size(const struct jit_reader *reader)
{
	return reader->tail.end - tail_offset(&reader->tail);
}

static bool is_plausible_time(const struct jit_reader *reader, uint64_t time)
{
	if (!reader->earliest)
		return true;
	return time > clock_before(reader->earliest, TIME_BEHIND) &&
	       clock_before(time, TIME_AHEAD) < reader->earliest;
}

/* Whether a convincing record starts `skip` bytes into the window. */
static enum jit_verdict probe(const struct jit_reader *reader, size_t skip)
{
	struct jit_record record;
	enum jit_verdict verdict = jit_record_decode(window_from(reader, skip), &record);

	if (window_size(reader) - skip < sizeof(record.prefix))
		return JIT_INCOMPLETE;
	if (verdict > JIT_INCOMPLETE || record.prefix.id > JITDUMP_UNWINDING_INFO ||
	    !is_plausible_time(reader, record.prefix.timestamp))
		return JIT_MALFORMED;
	return verdict == JIT_WHOLE && !jit_record_is_convincing(&record) ? JIT_MALFORMED : verdict;
}

/* The first place from `skip`, short of `limit`, whose id and size could be those of a record. */
static size_t next_candidate(const struct jit_reader *reader, size_t skip, size_t limit)
{
	const struct cursor window = window_from(reader, 0);

	for (; skip < limit && skip + sizeof(struct jitdump_prefix) <= cursor_left(&window);
	     skip++) {
		struct cursor bytes = {
			.at = window.at + skip,
			.end = window.end,
			.swapped = window.swapped,
		};

		if (cursor_u32(&bytes) <= JITDUMP_UNWINDING_INFO &&
		    cursor_u32(&bytes) - 1 < JIT_RECORD_MAX)
			break;
	}
	return skip;
}

static void start_search(struct jit_reader *reader, enum jit_verdict cause, uint32_t claimed_size)
{
	if (reader->searching)
		return;
	reader->searching = true;
	reader->damage = (struct jit_damage){ .offset = tail_offset(&reader->tail),
					      .cause = cause,
					      .claimed_size = claimed_size };
}

static enum jit_read search(struct jit_reader *reader)
{
	enum jit_verdict verdict;

	while ((verdict = probe(reader, 0)) == JIT_MALFORMED)
		tail_consume(&reader->tail, next_candidate(reader, 1, SIZE_MAX));
	if (verdict == JIT_INCOMPLETE) {
		tail_skip_hole(&reader->tail);
		reader->damage.size = reader->tail.end - reader->damage.offset;
		return JIT_READ_IDLE;
	}
	reader->damage.size = tail_offset(&reader->tail) - reader->damage.offset;
	reader->searching = false;
	return JIT_READ_DAMAGE;
}

/* If a convincing record starts between two places in the window, gives up what precedes it. */
static bool skip_to_inner_record(struct jit_reader *reader, size_t from, size_t to)
{
	for (size_t skip = from; (skip = next_candidate(reader, skip, to)) < to; skip++) {
		if (probe(reader, skip) == JIT_WHOLE) {
			start_search(reader, JIT_MALFORMED, 0);
			tail_consume(&reader->tail, skip);
			return true;
		}
	}
	return false;
}

/*
 * An unfinished record with a whole one inside it was garbage or was abandoned, and waiting for
 * the size that it claims could hide good records for ever.
 */
static bool salvage(struct jit_reader *reader)
{
	uint64_t offset = tail_offset(&reader->tail);
	size_t size = window_size(reader);

	if (!reader->salvageable || reader->at_start)
		return false;
	reader->salvageable = false;
	if (skip_to_inner_record(reader, MAX(reader->salvaged, offset + 1) - offset, size))
		return true;
	/* Recent bytes may start a record that is not whole yet. Older ones are done with. */
	reader->salvaged = offset + size - MIN(size, JIT_NAME_MAX);
	return false;
}

/* An unknown record has no fields to check, so the next record must be sound. */
static bool is_followed_soundly(const struct jit_reader *reader, const struct jit_record *record)
{
	struct jit_record next;

	return jit_record_decode(window_from(reader, record->prefix.total_size), &next) <=
	       JIT_INCOMPLETE;
}

/* Garbage can pass for a record that has little to check. */
static bool is_suspect(const struct jit_reader *reader, const struct jit_record *record)
{
	if (record->prefix.id == JITDUMP_LOAD)
		return !is_plausible_time(reader, record->prefix.timestamp);
	return record->prefix.id > JITDUMP_UNWINDING_INFO && !is_followed_soundly(reader, record);
}

static bool is_hole(const struct jit_reader *reader, const struct jitdump_prefix *prefix)
{
	uint64_t left = window_size(reader) + tail_unread(&reader->tail);

	return prefix->id == JITDUMP_HOLE && prefix->total_size == sizeof(*prefix) &&
	       prefix->timestamp >= sizeof(*prefix) && prefix->timestamp <= left;
}

static enum jit_read read_record(struct jit_reader *reader, struct jit_record *record)
{
	enum jit_verdict verdict = jit_record_decode(window_from(reader, 0), record);
	uint64_t time = record->prefix.timestamp;

	if (verdict == JIT_INCOMPLETE)
		return JIT_READ_IDLE;
	if (verdict != JIT_WHOLE) {
		start_search(reader, verdict, record->prefix.total_size);
		return search(reader);
	}
	if (is_hole(reader, &record->prefix)) {
		record->offset = tail_offset(&reader->tail);
		tail_skip(&reader->tail, record->prefix.timestamp);
		return JIT_READ_RECORD;
	}
	if (!jit_record_is_convincing(record)) {
		if (is_suspect(reader, record))
			start_search(reader, JIT_MALFORMED, 0);
		if (reader->searching || skip_to_inner_record(reader, 1, record->prefix.total_size))
			return search(reader);
	} else if (time && (!reader->earliest || time < reader->earliest)) {
		reader->earliest = time;
	}
	record->offset = tail_offset(&reader->tail);
	tail_consume(&reader->tail, record->prefix.total_size);
	return JIT_READ_RECORD;
}

static enum jit_read read_header(struct jit_reader *reader, struct error *error)
{
	uint8_t bytes[sizeof(reader->header)] = { 0 };
	size_t present = MIN(window_size(reader), sizeof(bytes));

	memcpy(bytes, window_from(reader, 0).at, present);
	if (present < sizeof(uint32_t) || (present < sizeof(bytes) && jit_header_has_magic(bytes)))
		return JIT_READ_IDLE;
	if (reader->has_header && !jit_header_has_magic(bytes)) {
		/* Someone else truncated the file, and its writer carries on unaware. */
		reader->at_start = false;
		start_search(reader, JIT_MALFORMED, 0);
		return search(reader);
	}
	if (!jit_header_decode(bytes, reader->path, &reader->header, &reader->swapped, error))
		return JIT_READ_FAILED;

	/* Mono has written a size of 8 in a header of 40 bytes. */
	size_t size = MAX(reader->header.total_size, sizeof(bytes));

	if (window_size(reader) < size)
		return JIT_READ_IDLE;
	tail_consume(&reader->tail, size);
	reader->at_start = false;
	reader->has_header = true;
	reader->earliest = 0;
	return JIT_READ_HEADER;
}

enum jit_read jit_reader_next(struct jit_reader *reader, struct jit_record *record,
			      struct error *error)
{
	enum jit_read result;

	if (reader->at_start)
		result = read_header(reader, error);
	else
		result = reader->searching ? search(reader) : read_record(reader, record);
	if (result != JIT_READ_IDLE)
		return result;

	switch (tail_fill(&reader->tail)) {
	case TAIL_RESTARTED:
		reader->at_start = true;
		reader->searching = false;
		reader->salvaged = 0;
		return JIT_READ_RESTARTED;
	case TAIL_GREW:
		reader->salvageable = true;
		return JIT_READ_AGAIN;
	default:
		return salvage(reader) ? JIT_READ_AGAIN : JIT_READ_IDLE;
	}
}

bool jit_reader_is_cut(const struct jit_reader *reader)
{
	return reader->at_start || reader->searching || window_size(reader) > 0;
}

void jit_reader_log_damage(const struct jit_reader *reader)
{
	const struct jit_damage *damage = &reader->damage;
	char cause[96] = "not a valid record";

	if (damage->cause == JIT_TOO_LARGE)
		snprintf(cause, sizeof(cause), "a record of %u bytes is over the limit of %zu MiB",
			 damage->claimed_size, JIT_RECORD_MAX / MIB);
	else if (damage->cause == JIT_NAME_TOO_LONG)
		snprintf(cause, sizeof(cause), "a name is over the limit of %zu KiB",
			 JIT_NAME_MAX / KIB);
	log_line("%s: skipped %" PRIu64 " bytes at offset %" PRIu64 ": %s", reader->path,
		 damage->size, damage->offset, cause);
}

void jit_reader_log_ending(const struct jit_reader *reader)
{
	uint64_t offset = tail_offset(&reader->tail);
	size_t present = window_size(reader);
	struct jit_record record;

	if (reader->searching) {
		jit_reader_log_damage(reader);
	} else if (reader->at_start || !present) {
		return;
	} else if (present < sizeof(record.prefix)) {
		log_line("%s: the last record, at offset %" PRIu64 ", is cut at %zu bytes",
			 reader->path, offset, present);
	} else {
		jit_record_decode(window_from(reader, 0), &record);
		log_line("%s: the last record, at offset %" PRIu64 ", is cut at %zu of %u bytes",
			 reader->path, offset, present, record.prefix.total_size);
	}
}
