/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

#define ERLANG_REG_PROCESS REG_13
#define ERLANG_REG_STACK REG_SP
#define ERLANG_REG_SAVED_STACK REG_FP /* while C runs, unless the process itself has it */
/* From a thread's pointer to the part of its control block that has its specific values. */
#define ERLANG_SPECIFIC_VALUES 0x80
/* Possible tops of a stack that are this near count as one. Here each must be known exactly. */
#define ERLANG_NEAR_TOPS 0
