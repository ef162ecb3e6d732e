/*
 * Takes closed windows to wherever they go: the archive, the pusher, a stream and the metrics file.
 *
 * It works in a thread of its own, so that a slow disk or reader never holds up sampling. Windows
 * that the disk has no room for wait in memory, up to a limit.
 */
#pragma once

#include "export/archive.h"
#include "export/credentials.h"
#include "output/destination.h"
#include "view/view.h"

/* Any of the paths and pointers may be NULL. All must outlive the writer. */
struct window_writer_options {
	struct archive_options archive;
	const char *push_url;
	struct credentials credentials;
	const char *metrics_path;
	struct destination *stream;
	const struct view *view; /* the metrics count every sample */
};

struct window_writer *window_writer_create(const struct window_writer_options *options,
					   struct error *error);

/* Starts its threads, and so comes after every child_start(). */
bool window_writer_start(struct window_writer *writer, struct error *error);

/* Takes over `window`. `processes` is how many are being followed. */
void window_writer_add(struct window_writer *writer, struct profile window, size_t processes);

/* First writes the windows that wait. Fails if any was lost on its way to a file or stream. */
bool window_writer_destroy(struct window_writer *writer);
