/*
 * The processor's own counter of time, with which a runtime may stamp its dump. Messages call it
 * ARCH_COUNTER_NAME. It ticks at a steady rate, which jit/timebase measures.
 */
#pragma once

#include <stdint.h>

#include "machine.h"

uint64_t arch_read_counter(void);
