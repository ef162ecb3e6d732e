/*
 * The `jitprof-fetch` process, which downloads debug files from the servers in DEBUGINFOD_URLS.
 *
 * It runs as whoever ran sudo, with no capabilities, so the cache is that user's own. A request is
 * a build id in hexadecimal. It answers them in order.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum download_outcome {
	DOWNLOAD_GREW,	 /* more bytes have come; each of the others ends a request */
	DOWNLOAD_FOUND,	 /* the file's descriptor comes with this */
	DOWNLOAD_ABSENT, /* no server has it */
	DOWNLOAD_FAILED,
};

struct download_reply {
	enum download_outcome outcome;
	struct error error; /* why it failed */
};

/* A child_work. */
void download_process_run(int socket, void *unused);
