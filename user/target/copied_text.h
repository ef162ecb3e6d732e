/*
 * Telling whether memory is a copy of a file's code.
 *
 * To get large pages, some programs put such a copy in place of their own mapping.
 */
#pragma once

#include "target/module.h"

/*
 * Whether the memory from `start` to `end` holds what it would if the module were mapped there,
 * with its first byte at `origin`. Of a long stretch, it compares pages from end to end, but not
 * all.
 */
bool copied_text_matches(struct module *module, uint64_t origin, struct proc *proc, uint64_t start,
			 uint64_t end);
