/* The end of a recording: the waits for what its last samples need, and what the user is told. */
#pragma once

#include "base/console.h"
#include "record/pipeline.h"
#include "record/stop.h"
#include "target/downloader.h"

/*
 * Stops sampling and reads on in any large log, with progress on a terminal. Gives up at a further
 * request to end, or if the logs grow as fast as they are read.
 */
void ending_read_backlog(struct pipeline *pipeline, struct stop *stop,
			 const struct console *console);

/*
 * Resolves the last samples, which may ask for more debug files, and waits a few seconds for those.
 * Gives up at a further request to end, or if the servers are silent. Sampling must have stopped.
 */
void ending_await_downloads(struct downloader *downloader, struct pipeline *pipeline,
			    struct stop *stop);

/* Says what did not come, and that `outran` samples could not wait for it. */
void ending_report_downloads(const struct downloader *downloader, uint64_t outran);

/* Gives the profile its count of dropped samples, and says why they were. */
void ending_count_losses(struct profile *profile, const struct pipeline *pipeline,
			 uint64_t orphans);

/* Says what to do about a profile that shows little. */
void ending_advise(const struct profile *profile, const struct pipeline *pipeline,
		   const struct pipeline_options *options, bool has_unsampled_children);

/* Says so if no runtime has been read, and no process had a log. */
void ending_report_no_logs(const struct profile *profile, const struct pipeline *pipeline);
