/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The constants of arm64. x86_64/machine.h says what each name means.
 *
 * The BPF program reads this file too, so it includes nothing.
 */
#pragma once

/* x0 to x30 go by their own numbers. */
enum register_number {
	REG_FP = 29,
	REG_LR,
	REG_SP,
	REG_PC,
	REGISTER_COUNT,
};

#define ARCH_RETURN_COLUMN REG_LR

/* x19 to x29. */
#define REGISTERS_CALLEE_SAVED (REGISTER_BIT(REG_LR) - REGISTER_BIT(19))

#define REG_VM_STATE 26

#define REG_FIRST_ARGUMENT 0
#define REG_SECOND_ARGUMENT 1
#define REG_THIRD_ARGUMENT 2

#define WORD_SIZE 8
#define ARCH_ARGUMENT_REGISTERS 8
#define ARCH_CALL_PUSHES 0
#define FRAME_RECORD_SIZE 16
#define ARCH_SMALLEST_FRAME 16
/* The ABI has no red zone, but Go keeps a frame pointer there, and V8's last frame is of use. */
#define ARCH_RED_ZONE 128
/* Thread-local variables lie above the base, so these two have only the control block to span. */
#define ARCH_THREAD_BASE_REACH (4UL * 1024)
#define ARCH_PTHREAD_REACH (4UL * 1024)
#define ARCH_CACHE_LINE 64
#define ARCH_FUNCTION_ALIGNMENT 4

#define CFI_CALL_BYTES 4

#define ARCH_COUNTER_NAME "generic timer"

#define ARCH_ELF_MACHINE EM_AARCH64
#define ARCH_CAPSTONE_ARCH CS_ARCH_ARM64
#define ARCH_CAPSTONE_MODE CS_MODE_ARM
