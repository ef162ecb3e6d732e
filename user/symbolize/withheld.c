#include "symbolize/withheld.h"

#include <errno.h>
#include <limits.h>

#include "base/log.h"
#include "symbolize/address_space.h"

#define LIST "_IO_list_all"
#define NOT_STDIO "it has stopped writing, or does not buffer with stdio"
#define RETRY (250 * MILLISECOND)

void withheld_deinit(struct withheld *withheld)
{
	stdio_buffer_deinit(&withheld->buffer);
}

/* Returns why it failed, or NULL. */
static const char *attach(struct withheld *withheld, int fd, struct proc *proc,
			  const struct timeline *space)
{
	char program[NAME_MAX + 1];

	if (!withheld->list &&
	    !address_space_find_variable(space, "libc.so", LIST, &withheld->list) &&
	    !address_space_find_variable(space, "libc-", LIST, &withheld->list) &&
	    !(proc_program_name(proc, program, sizeof(program)) &&
	      address_space_find_variable(space, program, LIST, &withheld->list))) {
		withheld->next_try = UINT64_MAX;
		return "it does not use glibc";
	}
	if (stdio_buffer_attach(&withheld->buffer, proc, withheld->list, fd))
		return NULL;
	return errno == ENOENT ? NOT_STDIO : "we may not read its memory";
}

void withheld_poll(struct withheld *withheld, struct jit_dump *dump, struct proc *proc,
		   const struct timeline *space)
{
	struct stdio_buffer *buffer = &withheld->buffer;
	uint64_t now = clock_now(dump->writer->clock);
	int fd = dump->reader.tail.fd;
	struct error error;

	/* The marker mapping comes just before the stream is opened, so one try is not enough. */
	if (!buffer->stream && now >= withheld->next_try) {
		withheld->next_try = now + RETRY * withheld->tries;
		withheld->tries += withheld->tries < 20;
		withheld->reason = attach(withheld, fd, proc, space);
	}
	if (dump->has_backlog || !stdio_buffer_read(buffer, proc, fd))
		return;
	withheld->has_held |= buffer->bytes.count > 0;
	/* A stream that is always empty is flushed by a writer who may hold records elsewhere. */
	if (!withheld->has_held)
		return;
	if (!jit_dump_poll(dump, &error) ||
	    !jit_dump_add_withheld(dump, buffer->offset, buffer->bytes.items, buffer->bytes.count,
				   now, &error))
		log_line("%s", error.message);
}

void withheld_warn(struct withheld *withheld, const struct jit_dump *dump,
		   const struct jit_map *map)
{
	const char *path = dump->reader.path;
	const char *reason = withheld->reason ? withheld->reason : NOT_STDIO;

	if (withheld->has_held || dump->has_backlog || dump->reader.searching)
		return;
	if (map)
		log_once(&withheld->said,
			 "%s is incomplete, and the rest cannot be read from the process (%s); "
			 "falling back on the perf map %s",
			 path, reason, map->path);
	else
		log_once(&withheld->said,
			 "%s is incomplete, and the rest cannot be read from the process (%s), so "
			 "its newest functions may be unnamed; have it write a perf map as well",
			 path, reason);
}
