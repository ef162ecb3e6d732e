#include "record/backlog.h"

#include <inttypes.h>

#include "base/log.h"

/* Counted in polls, so that a slow machine gives up no sooner. Each reads a few megabytes. */
#define FRUITLESS_POLLS 100

void backlog_finish(struct pipeline *pipeline, struct stop *stop, const struct console *console)
{
	uint64_t least = UINT64_MAX, unread;
	unsigned fruitless = 0;

	pipeline_stop_sampling(pipeline);
	stop_is_due(stop);

	unsigned requests = stop->requests;

	while (stop->requests == requests && fruitless < FRUITLESS_POLLS &&
	       (unread = pipeline_read_backlog(pipeline))) {
		if (least == UINT64_MAX)
			log_line("sampling has ended; reading the last %" PRIu64
				 " MiB of JIT logs to name the samples (Ctrl-C gives up)",
				 ALIGN_UP(unread, MIB) / MIB);
		console_status(console, "%" PRIu64 " MiB to go", ALIGN_UP(unread, MIB) / MIB);
		fruitless = unread < least ? 0 : fruitless + 1;
		least = MIN(least, unread);
		stop_is_due(stop);
	}
	if (least != UINT64_MAX)
		console_clear_status(console);
}

void backlog_report(const struct pipeline *pipeline)
{
	if (pipeline->queue.outran_backlog)
		log_line("%" PRIu64 " samples lack JIT names, because their logs had not been read "
			 "yet; let jitprof finish, lower -F or lengthen --interval",
			 pipeline->queue.outran_backlog);
}
