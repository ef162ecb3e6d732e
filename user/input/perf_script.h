/*
 * The text that `perf script` prints.
 *
 * A sample starts with "COMM [PID/]TID [CPU] SECONDS: PERIOD EVENT:". Its address follows on that
 * line or, with a call chain, one frame to a line, each as "ADDRESS SYMBOL (FILE)".
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct perf_header {
	uint32_t pid; /* 0 if only the thread is shown, as by default */
	uint32_t tid;
	uint64_t time;
	const char *rest; /* what follows the event */
};

struct perf_frame {
	uint64_t address;
	const char *symbol; /* these two point into the line; `file` at its "(", or at the end */
	const char *file;
};

/* Lines come without their ends. */
bool perf_script_header(const char *line, struct perf_header *header);
bool perf_script_frame(const char *text, struct perf_frame *frame);
