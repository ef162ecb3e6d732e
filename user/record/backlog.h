/* The end of a recording whose samples still wait for a large log to be read. */
#pragma once

#include "base/console.h"
#include "record/pipeline.h"
#include "record/stop.h"

/*
 * Stops sampling and reads on, with progress on a terminal. Gives up at a further request to end,
 * or if the logs grow as fast as they are read.
 */
void backlog_finish(struct pipeline *pipeline, struct stop *stop, const struct console *console);

/* Says how many samples could not wait, if any. */
void backlog_report(const struct pipeline *pipeline);
