/*
 * What the unwinder asks of the machine at every frame. Each machine defines these functions in
 * its machine_inline.h, so that they cost no call.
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

#include "machine_inline.h"
