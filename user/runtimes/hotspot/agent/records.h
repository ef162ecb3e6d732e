/*
 * The records about one piece of code, gathered so that they are written together.
 *
 * We are a guest in the JVM, so running out of memory only marks the records as failed.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "jit/format.h"

/* A zeroed struct holds no records. */
struct records {
	uint8_t *data;
	size_t size;
	size_t capacity;
	size_t open; /* offset of the record being built */
	bool failed;
	uintptr_t code_start; /* of the LOAD */
	uintptr_t code_end;
};

void records_deinit(struct records *records);

uint64_t records_now(void);

void records_begin(struct records *records, enum jitdump_id id);
void records_put(struct records *records, const void *data, size_t size);
void records_end(struct records *records);

void records_add_load(struct records *records, const char *name, const void *code, size_t size,
		      bool is_late);
