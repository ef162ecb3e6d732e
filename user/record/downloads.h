/* The end of a recording whose samples still wait for debug files to be downloaded. */
#pragma once

#include "record/pipeline.h"
#include "record/stop.h"
#include "target/downloader.h"

/*
 * Resolves the last samples, which may ask for more files, and waits a few seconds for those. Gives
 * up sooner at a further request to end, or if the servers are silent. Sampling must have stopped.
 */
void downloads_finish(struct downloader *downloader, struct pipeline *pipeline, struct stop *stop);

/* Says what did not come, and that `outran` samples could not wait for it. */
void downloads_report(const struct downloader *downloader, uint64_t outran);
