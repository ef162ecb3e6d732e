/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

#define ERLANG_REG_PROCESS 21
#define ERLANG_REG_STACK 20
#define ERLANG_REG_SAVED_STACK 20
#define ERLANG_SPECIFIC_VALUES (-0x6c0)
/* A C function saves registers below its variables, among which many old tops may lie. */
#define ERLANG_NEAR_TOPS 1024
