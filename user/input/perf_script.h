/*
 * The text that `perf script` prints.
 *
 * A sample starts with "COMM [PID/]TID [CPU] SECONDS: PERIOD EVENT:", of which -F can leave out
 * any. Its address follows on that line or, with a call chain, one frame to a line, each as
 * "ADDRESS SYMBOL (FILE)".
 *
 * A name can hold spaces and numbers, so fields are told by where they stand to the time. Without
 * one, they are told by the widths that perf pads them to.
 */
#pragma once

#include "profile/profile.h"

/* A part of a line. */
struct perf_text {
	const char *start;
	size_t length;
};

/* What is not shown is zero or empty. */
struct perf_header {
	struct perf_text comm;
	bool has_ids;
	uint32_t pid; /* 0 if only the thread is shown, as by default */
	uint32_t tid;
	uint64_t time;
	uint64_t period;
	struct perf_text event; /* without its colon */
	const char *rest;	/* what follows the event, from the blanks on */
};

struct perf_frame {
	uint64_t address;
	const char *symbol; /* these two point into the line; `file` at its "(", or at the end */
	const char *file;
};

/* Lines come without their ends. */

/* Fails if there is no time. Unless `expects_ids`, a number before it can end the name. */
bool perf_script_header(const char *line, bool expects_ids, struct perf_header *header);

/* Any line can be one, since it need be no more than a name. */
struct perf_header perf_script_untimed_header(const char *line);

bool perf_script_frame(const char *text, struct perf_frame *frame);

/* Whether the line starts as perf starts a frame of a call chain. */
bool perf_script_is_chained(const char *line);

/* The last number that is padded as an address is; or NULL. */
const char *perf_script_last_address(const char *text);

/* `file` has no brackets around it. */
bool perf_file_is_anonymous(const char *file);

/* Returns its number in the profile. */
uint32_t perf_frame_add(struct profile *profile, const struct perf_frame *frame);
