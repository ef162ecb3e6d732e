/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The constants of x86-64. Every machine defines these names, and the build picks its folder.
 *
 * The BPF program reads this file too, so it includes nothing.
 */
#pragma once

/* The registers that a sample carries and that unwinding tracks, by DWARF number. */
enum register_number {
	REG_AX,
	REG_DX,
	REG_CX,
	REG_BX,
	REG_SI,
	REG_DI,
	REG_FP,
	REG_SP,
	REG_8,
	REG_9,
	REG_10,
	REG_11,
	REG_12,
	REG_13,
	REG_14,
	REG_15,
	REG_PC,
	REGISTER_COUNT,
};

/* The column in which compilers describe the return address. There is no link register. */
#define ARCH_RETURN_COLUMN 16

#define REGISTERS_CALLEE_SAVED                                                \
	(REGISTER_BIT(REG_BX) | REGISTER_BIT(REG_FP) | REGISTER_BIT(REG_12) | \
	 REGISTER_BIT(REG_13) | REGISTER_BIT(REG_14) | REGISTER_BIT(REG_15))

/* V8 points to its isolate's tables with this, so each frame keeps its value. */
#define REG_VM_STATE REG_13

/* Of a system call. They stay there while it waits. */
#define REG_FIRST_ARGUMENT REG_DI
#define REG_SECOND_ARGUMENT REG_SI
#define REG_THIRD_ARGUMENT REG_DX

#define WORD_SIZE 8
/* How many of a C function's arguments are in registers, and how many bytes a call pushes. */
#define ARCH_ARGUMENT_REGISTERS 6
#define ARCH_CALL_PUSHES 8
/* A frame record is the caller's frame pointer, then the return address. */
#define FRAME_RECORD_SIZE 16
/* The frame of a function that does nothing but call: its return address, and alignment. */
#define ARCH_SMALLEST_FRAME 16
/* Leaf functions keep data, and epilogues leave saved registers, below the stack pointer. */
#define ARCH_RED_ZONE 128
/* How far below a thread's base its stack may start. Its thread-local variables lie between. */
#define ARCH_THREAD_BASE_REACH (16UL * 1024)
/* How far below a thread's control block the value of pthread_self() may be. */
#define ARCH_PTHREAD_REACH 0
#define ARCH_CACHE_LINE 64
/* Compilers start most functions at a multiple of this. */
#define ARCH_FUNCTION_ALIGNMENT 16

/* Bytes that cfi_follows_call() needs in order to see any call. */
#define CFI_CALL_BYTES 8

#define ARCH_COUNTER_NAME "TSC"

/* What others call this machine. The user of each includes <elf.h> or Capstone's header. */
#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_CAPSTONE_ARCH CS_ARCH_X86
#define ARCH_CAPSTONE_MODE CS_MODE_64
