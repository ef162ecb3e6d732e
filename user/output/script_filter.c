#include "output/script_filter.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "jit/index.h"
#include "runtime/runtime.h"

#define LONGEST_LINE (256 * KIB)
#define MAX_THREADS MIB
#define ANY_PID 0
/* Code is logged a moment after it first runs, and few samples fall in that moment. */
#define LOGGING_DELAY MILLISECOND
#define EARLY_SHARE 20
#define LONG_SILENCE (3600 * SECOND)

struct logged_process {
	struct jit_index index;
	uint32_t pid;
	char *path;
	uint64_t frames; /* that were looked up */
	uint64_t named;	 /* of those frames */
	uint64_t early;	 /* frames named by a record from after their time */
	bool hit_reuse;	 /* a frame was at an address that several functions have had */
	uint64_t first_sample;
};

void script_filter_deinit(struct script_filter *filter)
{
	for (size_t i = 0; i < filter->processes.count; i++) {
		jit_index_deinit(&filter->processes.items[i]->index);
		free(filter->processes.items[i]->path);
		free(filter->processes.items[i]);
	}
	array_free(&filter->processes);
	idmap_deinit(&filter->by_id);
}

/* The number in "perf-PID.map", or 0. */
static uint32_t pid_in_map_name(const char *path)
{
	const char *digits = text_after(text_basename(path), "perf-");
	char *end = NULL;
	uint32_t pid = digits ? (uint32_t)strtoul(digits, &end, 10) : 0;

	return pid && text_after(end, ".map") ? pid : 0;
}

static uint32_t pid_of_file(const char *path)
{
	uint8_t bytes[sizeof(struct jitdump_header)];
	struct jitdump_header header;
	struct error ignored;
	AUTO_CLOSE int fd = file_open_regular(path, &ignored);
	bool swapped;

	if (file_read(fd, 0, bytes, sizeof(bytes)) &&
	    jit_header_decode(bytes, path, &header, &swapped, &ignored))
		return header.pid;
	return pid_in_map_name(path);
}

bool script_filter_add(struct script_filter *filter, const char *path, uint32_t pid,
		       struct error *error)
{
	pid = pid ? pid : pid_of_file(path);

	struct logged_process *process = idmap_get(&filter->by_id, pid);

	if (!process) {
		process = *array_add(&filter->processes) = alloc_one(struct logged_process);
		jit_index_init(&process->index);
		process->pid = pid;
		process->path = alloc_string(path);
		process->first_sample = UINT64_MAX;
		idmap_set(&filter->by_id, pid, process);
	}
	if (!jit_index_load(&process->index, path, error))
		return false;
	for (size_t i = 0; i < process->index.dumps.count; i++)
		if (process->index.dumps.items[i]->reader.header.flags &
		    JITDUMP_FLAG_ARCH_TIMESTAMP)
			return error_fail(error,
					  "%s is stamped with the processor's counter, such as the "
					  "TSC, which perf script does not print; "
					  "use perf inject --jit, or record with jitprof",
					  path);
	return true;
}

/* By default perf prints only the thread, but a frame's `file` names the map of the process. */
static struct logged_process *find_process(struct script_filter *filter, const char *file)
{
	const struct perf_header *sample = &filter->sample;
	uint32_t hint = pid_in_map_name(file);
	struct logged_process *process =
		idmap_get(&filter->by_id, sample->pid ? sample->pid : sample->tid);

	if (hint && (!sample->pid || !process)) {
		struct logged_process *hinted = idmap_get(&filter->by_id, hint);

		if (hinted && !process && !sample->pid && filter->by_id.count < MAX_THREADS)
			idmap_set(&filter->by_id, sample->tid, hinted);
		if (hinted || (process && process->pid != sample->tid))
			process = hinted;
	}
	return process ? process : idmap_get(&filter->by_id, ANY_PID);
}

/* In a call chain, an address in a file is an offset, and could match JIT code by chance. */
static bool may_be_jit(const struct perf_frame *frame, bool is_in_chain)
{
	const char *file = frame->file;

	/* Such an address is the kernel's, or junk from a walk that went astray. */
	if (frame->address >> 56)
		return false;
	if (pid_in_map_name(file) || text_after(file, "([unknown]") ||
	    (*file && perf_file_is_anonymous(file + 1)))
		return true;
	return (!*file || !is_in_chain) &&
	       (!*frame->symbol || text_after(frame->symbol, "[unknown]"));
}

static const struct jit_code *look_up(struct script_filter *filter, const struct perf_frame *frame,
				      bool is_caller)
{
	struct logged_process *process = find_process(filter, frame->file);
	uint64_t time = filter->sample.time;

	if (!process)
		return NULL;

	struct jit_match match = jit_index_find(&process->index, frame->address - is_caller, time);

	process->frames++;
	if (!match.code || !match.code->name[0])
		return NULL;
	process->named++;
	process->early += match.since > time + LOGGING_DELAY;
	process->hit_reuse |= match.reused;
	process->first_sample = MIN(process->first_sample, time);
	return match.code;
}

/* `line` has no line ending. Returns how many of its bytes have been written or replaced. */
static size_t name_frame(struct script_filter *filter, const char *line, FILE *out)
{
	struct perf_header header;
	bool has_time = perf_script_header(line, true, &header);
	bool is_in_chain = !has_time || !header.has_ids;
	struct perf_frame frame;

	filter->has_times |= has_time;
	if (!filter->has_times && !filter->has_addresses)
		filter->has_addresses = perf_script_last_address(line);
	if (!is_in_chain) {
		filter->sample = header;
		filter->samples++;
		filter->depth = 0;
	}
	if (!filter->samples || (is_in_chain && !strspn(line, " \t")) ||
	    !perf_script_frame(is_in_chain ? line : filter->sample.rest, &frame))
		return 0;

	bool is_caller = is_in_chain && filter->depth++ > 0;

	if (!may_be_jit(&frame, is_in_chain))
		return 0;

	const struct jit_code *code = look_up(filter, &frame, is_caller);

	*(code ? &filter->named_frames : &filter->unnamed_frames) += 1;
	if (!code)
		return 0;

	CLEANUP(name_deinit) struct name name = runtime_parse_name(0, code->name, filter->style);
	AUTO_FREE char *clean = text_clean(name.function);

	fprintf(out, "%.*s%s%s%s", (int)(frame.symbol - line), line,
		frame.symbol[-1] == ' ' ? "" : " ", clean, *frame.file ? " " : "");
	return (size_t)(frame.file - line);
}

/* `end` is just past the line's last byte, and may be written to. */
static void filter_line(struct script_filter *filter, char *line, char *end, FILE *out)
{
	char *stop = end;

	while (stop > line && stop[-1] && strchr("\r\n \t", stop[-1]))
		stop--;

	char saved = *stop;

	*stop = '\0';
	if (text_after(line, TEXT_BOM))
		line += fwrite_unlocked(line, 1, strlen(TEXT_BOM), out);
	/* With --header, perf says which clock it used. */
	filter->has_other_clock |= text_after(line, "# event : ") && !strstr(line, " clockid = 1");
	line += name_frame(filter, line, out);
	*stop = saved;
	fwrite_unlocked(line, 1, (size_t)(end - line), out);
}

bool script_filter_run(struct script_filter *filter, int in, FILE *out, struct error *error)
{
	AUTO_FREE char *buffer = alloc_bytes(LONGEST_LINE + 1);
	bool is_overlong = false;
	size_t held = 0;

	for (ssize_t got = 1; got && !fflush(out);) {
		got = read(in, buffer + held, LONGEST_LINE - held);
		if (got < 0)
			return error_fail(error,
					  "cannot read the input: %m; pipe perf script into it");

		char *line = buffer, *end = buffer + held + got;

		for (char *at = buffer + held; at < end || (!got && line < end); at++) {
			if (at < end && *at != '\n' && *at != '\r')
				continue;

			char *next = MIN(at + 1, end);

			if (is_overlong)
				fwrite_unlocked(line, 1, (size_t)(next - line), out);
			else
				filter_line(filter, line, next, out);
			is_overlong = false;
			line = next;
		}
		held = (size_t)(end - line);
		memmove(buffer, line, held);
		if (held == LONGEST_LINE) {
			fwrite_unlocked(buffer, 1, held, out);
			filter->overlong_lines += !is_overlong;
			is_overlong = true;
			held = 0;
		}
	}
	return true;
}

/* Warns if the times of a process's samples do not fit those of its records. */
static void check_clock(const struct logged_process *process)
{
	uint64_t newest = 0;

	for (size_t i = 0; i < process->index.dumps.count; i++)
		newest = MAX(newest, process->index.dumps.items[i]->newest);

	uint64_t silence =
		newest && process->named ? clock_before(process->first_sample, newest) : 0;

	if (process->early * EARLY_SHARE > process->named)
		log_line("%s: %.0f%% of its frames ran before their code was logged, so the clocks "
			 "seem to differ and names may be wrong; record with perf record -k 1",
			 process->path, 100.0 * (double)process->early / (double)process->named);
	else if (silence > (process->hit_reuse ? SECOND : LONG_SILENCE))
		log_line("%s: every sample is over %" PRIu64
			 " s later than its last record; unless it "
			 "compiled nothing for that long, the clocks differ, so record with perf "
			 "record -k 1",
			 process->path, (uint64_t)(silence / SECOND));
}

void script_filter_report(const struct script_filter *filter)
{
	if (!filter->has_times && filter->has_addresses) {
		log_line("the input has no timestamps, so no frame is named; add tid and time to "
			 "the "
			 "fields of perf script -F");
		return;
	}
	if (!filter->samples) {
		log_line("the input holds no sample with a thread and a time; use the output of "
			 "perf script --ns");
		return;
	}
	if (filter->overlong_lines)
		log_line("%" PRIu64 " lines are over the limit of %zu KiB, and stay as they were",
			 filter->overlong_lines, LONGEST_LINE / KIB);
	if (filter->has_other_clock)
		log_line("the recording is not on CLOCK_MONOTONIC, so reused addresses may get "
			 "wrong names; record with perf record -k 1");
	for (size_t i = 0; i < filter->processes.count; i++) {
		const struct logged_process *process = filter->processes.items[i];

		if (!process->frames)
			log_line("%s is for pid %u, which has no JIT frame here; if perf knew it "
				 "by another, give PID=%s",
				 process->path, process->pid, process->path);
		if (!filter->has_other_clock)
			check_clock(process);
	}
	log_line("named %" PRIu64 " frames in %" PRIu64 " samples; %" PRIu64
		 " that may be JIT code stay as they were",
		 filter->named_frames, filter->samples, filter->unnamed_frames);
}
