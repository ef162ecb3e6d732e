/*
 * Ruby's objects, as the reader sees them.
 *
 * Each part of the heap is read once for a sample. So the text that goes into a name is the text
 * that its identity was checked against, whatever the collector does meanwhile.
 */
#pragma once

#include "runtimes/ruby/process.h"

/* A longer name or path is not read. */
#define RUBY_LONGEST_TEXT 4096

/* Forgets what was read for earlier samples. */
void ruby_heap_renew(struct ruby_process *ruby);

bool ruby_heap_read(struct ruby_process *ruby, uint64_t address, void *out, size_t size);

/* Gives 0 for a word that cannot be read. */
uint64_t ruby_heap_word(struct ruby_process *ruby, uint64_t address);

/* Returns NULL if the value is no string. The caller frees the text. */
char *ruby_heap_string(struct ruby_process *ruby, uint64_t value);

/* Gives 0 if the value is no array, or is shorter. */
uint64_t ruby_heap_item(struct ruby_process *ruby, uint64_t value, uint64_t index);

/* Fails unless the frame's objects still have its identity. */
bool ruby_heap_function(struct ruby_process *ruby, const struct ruby_frame *frame,
			struct ruby_function *function);
