/*
 * The long search for a rule, in code that follows the C calling convention.
 *
 * A call may never return, and an indirect jump may be a switch or a tail call. The convention
 * tells a true path from a false one: a function that calls has a frame, which is aligned. Where no
 * true path leads from the pc to a return, one may lead to the pc from the function's entry.
 */
#pragma once

#include "arch/cfi_code.h"

/* As cfi_infer(). `code` must have its surroundings. */
enum cfi_inference cfi_infer_by_long_search(struct cfi_code *code, uint64_t pc,
					    struct cfi_rule *rule);
