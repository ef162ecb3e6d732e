/*
 * What is asked of the machine about frames and threads. Each machine defines these functions in
 * its machine_inline.h, so that they cost the unwinder no call.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether `fp` points to the record of the frame that lies between `sp` and `caller_sp`. */
static inline bool arch_is_frame_record(uint64_t fp, uint64_t sp, uint64_t caller_sp);

/* Returns the address of code that a saved return address stands for, without any signature. */
static inline uint64_t arch_strip_return_address(uint64_t saved);

/* Whether `op` is a call frame instruction of the machine's own, with no operand and no effect. */
static inline bool arch_is_ignored_cfa_op(uint8_t op);

/* From a thread's pointer to the variables of the executable, which take `size` bytes. */
static inline int64_t arch_thread_locals_offset(uint32_t size, uint32_t alignment);

#include "machine_inline.h"
