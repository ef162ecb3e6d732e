/* The jitdump's parser and tailer, the timeline, and all that is read from a dump afterwards. */
#include "cfi/jitdump_eh_frame.h"
#include "jit/details.h"
#include "output/records.h"
#include "tailed.h"

static void inspect(const struct timeline_range *range, void *index)
{
	const struct jit_code *code = jit_code_of(*range);
	struct jit_unwind_info info;
	struct cfi_rule rule;
	uint8_t byte;

	check_range(&((struct jit_index *)index)->dumped, range);
	jit_index_find(index, range->end, range->since - 1);
	if (!code)
		return;
	tidy_name(code, code->index);
	jit_read_code(code, code->size - 1, &byte, 1);
	for (int is_v8 = 0; is_v8 < 2; is_v8++) {
		CLEANUP(jit_lines_deinit) struct jit_lines lines = jit_read_lines(code, is_v8);
		const struct jit_line *line = jit_lines_find(&lines, code->size / 2);

		CHECK(!line || strlen(line->file) < JIT_RECORD_MAX);
	}
	if (!jit_read_unwind_info(code, &info))
		return;
	jitdump_eh_frame_find(&(struct jitdump_eh_frame){ info.data, info.header_size,
							  info.anchor_address, info.anchor_size },
			      info.load_address, info.load_address + code->size / 2, &rule);
	free(info.memory);
}

static void list_records(struct cursor bytes)
{
	AUTO_FCLOSE FILE *out = fopen("/dev/null", "w");
	CLEANUP(jit_reader_deinit) struct jit_reader reader;
	struct jit_record record;
	struct error error;

	jit_reader_init(&reader, file_of(bytes.at, cursor_left(&bytes)), "fuzz");
	for (enum jit_read got; (got = jit_reader_next(&reader, &record, &error)) < JIT_READ_IDLE;)
		if (got == JIT_READ_RECORD)
			records_write(out, record.offset % 2, &record);
	jit_reader_log_ending(&reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor bytes = cursor_over(data, size);
	struct habits habits = { 0 };
	struct jit_writer writer = { &(struct clock){ 0 }, .pid = 7 };
	CLEANUP(jit_index_deinit) struct jit_index index;
	AUTO_CLOSE int fd = file_of("", 0);
	struct error error;

	cursor_copy(&bytes, &habits, sizeof(habits));
	list_records(bytes);
	writer.max_bytes = habits.flags & IS_CRAMPED ? 400 : 0;
	jit_index_init(&index);

	struct jit_dump *dump = jit_index_add_dump(&index, dup(fd), "fuzz",
						   habits.flags & IS_LIVE ? &writer : NULL);

	/* The first record stamped in ticks would have it sleep, to measure them. */
	dump->timebase.calibration.first = (struct clock_reading){ 1, 1 };
	for (unsigned turn = 0; cursor_left(&bytes); turn++) {
		size_t piece = MIN(cursor_left(&bytes), 16 + 4 * (size_t)habits.piece);
		const uint8_t *next = cursor_take(&bytes, piece);

		if ((habits.flags & TRUNCATES) && turn == 3)
			CHECK(!ftruncate(fd, habits.piece % 2 ? 0 : habits.piece));
		if ((habits.flags & WITHHOLDS) && jit_dump_poll(dump, &error))
			jit_dump_add_unflushed(dump, (uint64_t)lseek(fd, 0, SEEK_END), next, piece,
					       turn, &error);
		append(fd, next, piece);
		jit_dump_poll(dump, &error);
		if (habits.flags & FORGETS)
			jit_index_advance(&index, dump->newest);
	}
	for (EACH_RANGE(walk, &index.dumped, 0, UINT64_MAX, UINT64_MAX))
		inspect(&walk.range, &index);
	jit_index_finish(&index);
	return 0;
}
