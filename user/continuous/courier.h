/*
 * Takes closed windows to wherever they go: the archive, the pusher, a stream and the metrics file.
 *
 * It works in a thread of its own, so that a slow disk or reader never holds up sampling. Windows
 * that the disk has no room for wait in memory, up to a limit.
 */
#pragma once

#include "continuous/archive.h"
#include "continuous/credentials.h"
#include "output/destination.h"

/* Any of the paths and pointers may be NULL. All must outlive the courier. */
struct courier_options {
	struct archive_options archive;
	const char *push_url;
	struct credentials credentials;
	const char *metrics_path;
	struct destination *stream;
};

struct courier *courier_create(const struct courier_options *options, struct error *error);

/* Takes over `window`. `processes` is how many are being followed. */
void courier_add(struct courier *courier, struct profile window, size_t processes);

/* First delivers what it can. Fails if any window was lost on its way to a file or stream. */
bool courier_destroy(struct courier *courier);
