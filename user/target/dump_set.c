#include "target/dump_set.h"

#include <unistd.h>

#include "base/file.h"
#include "base/log.h"

#define MAX_DUMPS 1024

void dump_set_deinit(struct dump_set *set)
{
	for (EACH(unflushed, &set->unflushed))
		unflushed_deinit(unflushed);
	array_free(&set->unflushed);
}

struct jit_dump *dump_set_find(const struct dump_set *set, const struct stat *status)
{
	for (EACH_VALUE(dump, &set->index->dumps))
		if (jit_dump_is_open(dump) && file_is_same(&dump->reader.tail.status, status))
			return dump;
	return NULL;
}

static void drop_unused(struct dump_set *set)
{
	struct jit_index *index = set->index;
	size_t kept = 0;

	jit_index_mark_dumps(index);
	for (size_t i = 0; i < index->dumps.count; i++) {
		struct jit_dump *dump = index->dumps.items[i];

		if (jit_dump_is_open(dump) || dump->has_code) {
			set->unflushed.items[kept] = set->unflushed.items[i];
			index->dumps.items[kept++] = dump;
		} else {
			jit_dump_finish(dump);
			jit_dump_destroy(dump);
		}
	}
	index->dumps.count = set->unflushed.count = kept;
	set->closed = 0;
}

/* Returns whether the dump has been read to its end, and so was closed. */
static bool close_if_read(struct dump_set *set, size_t i)
{
	struct jit_dump *dump = set->index->dumps.items[i];
	struct error error;

	if (!jit_dump_poll(dump, &error))
		log_line("%s", error.message);
	if (dump->has_backlog)
		return false;
	jit_dump_close(dump);
	unflushed_deinit(&set->unflushed.items[i]);
	if (++set->closed >= DUMP_SET_MAX_OPEN)
		drop_unused(set);
	return true;
}

/* Returns whether there is now room for one more dump. */
static bool make_room(struct dump_set *set)
{
	const struct jit_index *index = set->index;
	size_t open = 0, oldest = SIZE_MAX;

	for (size_t i = index->dumps.count; i-- > 0;) {
		const struct jit_dump *dump = index->dumps.items[i];

		open += jit_dump_is_open(dump);
		if (jit_dump_is_open(dump) && dump->held_until < set->searches &&
		    !dump->has_backlog)
			oldest = i;
	}
	return index->dumps.count < MAX_DUMPS &&
	       (open < DUMP_SET_MAX_OPEN || (oldest != SIZE_MAX && close_if_read(set, oldest)));
}

struct jit_dump *dump_set_add(struct dump_set *set, int fd, const char *path,
			      struct jit_writer *writer)
{
	if (make_room(set)) {
		*array_add(&set->unflushed) = (struct unflushed){ 0 };
		return jit_index_add_dump(set->index, fd, path, writer);
	}
	close(fd);
	log_once(&set->warned_full,
		 "%s is not read, so its functions get no names: its process has over %d dumps "
		 "open, or over %d with live code; have it write fewer",
		 path, DUMP_SET_MAX_OPEN, MAX_DUMPS);
	/* Its records may supersede those of any other. */
	for (EACH_VALUE(dump, &set->index->dumps))
		jit_dump_add_gap(dump);
	return NULL;
}
