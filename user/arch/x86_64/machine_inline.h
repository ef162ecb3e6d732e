/* The functions of arch/frame.h on x86-64. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "machine.h"

/* A call pushes the return address, and a prologue pushes the frame pointer next. */
static inline bool arch_is_frame_record(uint64_t fp, uint64_t sp __attribute__((unused)),
					uint64_t caller_sp)
{
	return fp == caller_sp - FRAME_RECORD_SIZE;
}

/* Return addresses are not signed. */
static inline uint64_t arch_strip_return_address(uint64_t saved)
{
	return saved;
}

/* x86-64 adds no call frame instruction to DWARF's. */
static inline bool arch_is_ignored_cfa_op(uint8_t op __attribute__((unused)))
{
	return false;
}

static inline int64_t arch_thread_locals_offset(uint32_t size, uint32_t alignment)
{
	return -(int64_t)size & -(int64_t)alignment;
}
