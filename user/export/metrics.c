#include "export/metrics.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"
#include "proc/proc.h"

static void put(FILE *out, const char *name, double value, const char *help)
{
	fprintf(out, "# HELP jitprof_%s %s\n# TYPE jitprof_%s %s\njitprof_%s %.15g\n", name, help,
		name, text_ends_with(name, "_total") ? "counter" : "gauge", name, value);
}

static void put_own_cost(FILE *out)
{
	char status[PROC_STATUS_SIZE];

	put(out, "cpu_seconds_total", (double)clock_read(CLOCK_PROCESS_CPUTIME_ID) / SECOND,
	    "CPU time that jitprof has used.");
	if (file_read_text(AT_FDCWD, "/proc/self/status", status, sizeof(status)))
		put(out, "resident_memory_bytes",
		    (double)(proc_status_field(status, "\nVmRSS:", 0, 10) * KIB),
		    "Memory that jitprof holds.");
}

void metrics_write(FILE *out, const void *context)
{
	const struct metrics *metrics = context;
	const struct push_counts *push = &metrics->push;

	put(out, "samples_total", metrics->samples, "Samples in closed windows.");
	put(out, "dropped_samples_total", metrics->dropped_samples,
	    "Samples for which there was no room, or that the kernel's throttling left out.");
	put(out, "unnamed_frames_ratio", metrics->unnamed_share,
	    "Share of frames with no name, in the last window.");
	put(out, "truncated_stacks_ratio", metrics->truncated_share,
	    "Share of stacks that were cut, in the last window.");
	put(out, "tracked_processes", metrics->processes, "Processes being followed.");
	put(out, "windows_total", metrics->windows, "Windows closed.");
	put(out, "last_window_end_timestamp_seconds", (double)metrics->window_end / SECOND,
	    "When the last window ended.");
	put(out, "store_failures_total", metrics->store_failures,
	    "Attempts to store a window that failed.");
	put(out, "store_waiting_windows", metrics->unstored,
	    "Windows held in memory until they can be stored.");
	put(out, "lost_windows_total", metrics->lost_windows, "Windows that will never be stored.");
	put(out, "push_accepted_total", push->accepted, "Requests that the server accepted.");
	put(out, "push_failures_total", push->failed + push->refused,
	    "Requests that failed or were refused.");
	put(out, "push_refused_total", push->refused, "Requests that were refused for good.");
	put(out, "push_waiting_windows", push->waiting, "Windows not yet pushed.");
	put(out, "push_dropped_windows_total", push->dropped, "Windows that will never be pushed.");
	put_own_cost(out);
}
