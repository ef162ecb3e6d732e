#include "record/downloads.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/worker.h"

#define LONGEST_WAIT (10 * SECOND)
#define LONGEST_WAIT_AFTER_SIGNAL (3 * SECOND)
#define LONGEST_SILENCE (3 * SECOND)
#define UNANNOUNCED_WAIT (250 * MILLISECOND)
#define SIGNAL_POLL (50 * MILLISECOND)

void downloads_finish(struct downloader *downloader, struct pipeline *pipeline, struct stop *stop)
{
	unsigned requests = stop->requests;
	bool has_announced = false;

	if (!downloader_is_on(downloader))
		return;
	pipeline_empty_queue(pipeline, UINT64_MAX);
	downloader_poll(downloader, 0);

	uint64_t start = worker_now();
	uint64_t deadline = start + (requests ? LONGEST_WAIT_AFTER_SIGNAL : LONGEST_WAIT);

	while (downloader->waiting.count && stop->requests == requests &&
	       worker_now() < MIN(deadline, downloader->heard + LONGEST_SILENCE)) {
		if (worker_now() > start + UNANNOUNCED_WAIT)
			log_once(&has_announced,
				 "sampling has ended; downloading the symbols of %s (Ctrl-C gives "
				 "up)",
				 downloader->waiting.items[0]->path);
		downloader_poll(downloader, SIGNAL_POLL);
		stop_is_due(stop);
	}
}

void downloads_report(const struct downloader *downloader, uint64_t outran)
{
	const struct module *late = downloader->waiting.count ? downloader->waiting.items[0] : NULL;

	if (downloader->absent > 1)
		log_line("no server in DEBUGINFOD_URLS has the symbols of %s, or of %zu more",
			 downloader->first_absent, downloader->absent - 1);
	else if (downloader->absent)
		log_line("no server in DEBUGINFOD_URLS has the symbols of %s",
			 downloader->first_absent);
	if (outran && late)
		log_line("%" PRIu64 " samples lack native names or lines, because the symbols of "
			 "%s had not been downloaded yet; record for longer, or first run "
			 "debuginfod-find debuginfo %s",
			 outran, late->path, late->file->build_id);
	else if (outran)
		log_line("%" PRIu64 " samples lack native names or lines, because their symbols "
			 "had not been downloaded yet; record again, now that they are cached",
			 outran);
}
