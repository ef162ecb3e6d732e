/* The test JIT's jitdump and perf map, written with any of the habits of real runtimes. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "emit.h"

struct log_options {
	bool tsc;
	bool wrong_flag; /* the header names the other clock */
	bool torn;	 /* each record is written in pieces, with pauses */
	bool buffered;	 /* through stdio, never flushed; the map too, if there is no dump */
	bool hoarded;	 /* through a buffer of its own, which nobody else can find */
	bool deleted;
	bool no_marker;
	bool no_dump;
	bool map;
};

struct log {
	struct log_options options;
	FILE *dump;
	FILE *map;
	uint8_t hoard[4096];
	size_t hoarded;
};

/* Each of these makes a new dump, jit-PID.dump in the current directory. */
void log_open(struct log *log);
void log_recreate(struct log *log);
void log_truncate(struct log *log);

void log_garbage(struct log *log);
void log_load(struct log *log, const char *name, uint64_t address, const struct bytes *code,
	      uint64_t index);
void log_move(struct log *log, uint64_t from, uint64_t to, uint64_t size, uint64_t index);
void log_unwinding_info(struct log *log, const struct bytes *data, size_t header_size);
