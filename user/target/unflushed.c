#include "target/unflushed.h"

#include <errno.h>
#include <limits.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "runtime/runtime.h"
#include "target/address_space.h"

#define STREAMS "_IO_list_all"
#define NOT_STDIO "it has stopped writing, or does not buffer with stdio"
#define RETRY (250 * MILLISECOND)

void unflushed_deinit(struct unflushed *unflushed)
{
	stdio_buffer_deinit(&unflushed->buffer);
}

/* Returns why the stream could not be found, or NULL. */
static const char *attach(struct unflushed *unflushed, int fd, struct proc *proc,
			  const struct timeline *space)
{
	char program[NAME_MAX + 1];

	if (!unflushed->list &&
	    !address_space_find_variable(space, "libc.so", STREAMS, &unflushed->list) &&
	    !address_space_find_variable(space, "libc-", STREAMS, &unflushed->list) &&
	    !(proc_program_name(proc, program, sizeof(program)) &&
	      address_space_find_variable(space, program, STREAMS, &unflushed->list))) {
		unflushed->next_try = UINT64_MAX;
		return "it does not use glibc";
	}
	if (stdio_buffer_attach(&unflushed->buffer, proc, unflushed->list, fd))
		return NULL;
	return errno == ENOENT ? NOT_STDIO : "we may not read its memory";
}

/* The file appears just before its stream does, so one try is not enough. */
static void find_stream(struct unflushed *unflushed, int fd, struct proc *proc,
			const struct timeline *space, uint64_t now)
{
	if (unflushed->buffer.stream || now < unflushed->next_try)
		return;
	unflushed->next_try = now + RETRY * unflushed->tries;
	unflushed->tries += unflushed->tries < 20;
	unflushed->reason = attach(unflushed, fd, proc, space);
}

void unflushed_poll_map(struct unflushed *unflushed, struct jit_map *map, struct proc *proc,
			const struct timeline *space)
{
	struct stdio_buffer *buffer = &unflushed->buffer;
	uint64_t now = clock_now(map->writer->clock);

	find_stream(unflushed, map->tail.fd, proc, space, now);
	if (!stdio_buffer_is_empty(buffer, proc) && stdio_buffer_read(buffer, proc, map->tail.fd)) {
		unflushed->has_held = true;
		jit_map_poll_unflushed(map, buffer->offset, buffer->bytes.items,
				       buffer->bytes.count, now);
		return;
	}
	jit_map_poll(map);
	if (!unflushed->has_held && jit_map_is_withheld(map, now))
		log_once(&unflushed->warned,
			 "%s is incomplete, and the rest cannot be read from the process (%s), so "
			 "its newest functions may be unnamed; have it flush each line",
			 map->path, unflushed->reason ? unflushed->reason : NOT_STDIO);
}

void unflushed_poll_dump(struct unflushed *unflushed, struct jit_dump *dump, struct proc *proc,
			 const struct timeline *space)
{
	struct stdio_buffer *buffer = &unflushed->buffer;
	uint64_t now = clock_now(dump->writer->clock);
	int fd = dump->reader.tail.fd;
	struct error error;

	find_stream(unflushed, fd, proc, space, now);
	if (dump->has_backlog || !stdio_buffer_read(buffer, proc, fd))
		return;
	unflushed->has_held |= buffer->bytes.count > 0;
	/* A stream that is always empty is flushed by a writer who may hold records elsewhere. */
	if (!unflushed->has_held)
		return;
	if (!jit_dump_poll(dump, &error) ||
	    !jit_dump_add_unflushed(dump, buffer->offset, buffer->bytes.items, buffer->bytes.count,
				    now, &error))
		log_line("%s", error.message);
}

/* Returns NULL, or a text that the caller frees. */
static char *explain_cut(const struct jit_dump *dump, const struct jit_map *map)
{
	struct cursor record = tail_window(&dump->reader.tail);
	char *explanation = NULL;

	cursor_take(&record, sizeof(struct jitdump_prefix) + sizeof(struct jitdump_load));

	const char *raw = cursor_string(&record);

	FOR_EACH_RUNTIME(runtime)
		if (!explanation && runtime->explain_cut_dump)
			explanation = runtime->explain_cut_dump(raw, dump->reader.path,
								map ? map->path : NULL);
	return explanation;
}

void unflushed_warn(struct unflushed *unflushed, const struct jit_dump *dump,
		    const struct jit_map *map)
{
	const char *path = dump->reader.path;
	const char *reason = unflushed->reason ? unflushed->reason : NOT_STDIO;

	if (unflushed->has_held || dump->has_backlog || dump->reader.searching)
		return;

	AUTO_FREE char *explanation = explain_cut(dump, map);

	if (explanation)
		log_once(&unflushed->warned, "%s", explanation);
	else if (map)
		log_once(&unflushed->warned,
			 "%s is incomplete, and the rest cannot be read from the process (%s); "
			 "falling back on the perf map %s",
			 path, reason, map->path);
	else
		log_once(&unflushed->warned,
			 "%s is incomplete, and the rest cannot be read from the process (%s), so "
			 "its newest functions may be unnamed; have it write a perf map as well",
			 path, reason);
}
