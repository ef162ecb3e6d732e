/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What PHP's capture and PHP's reader tell each other.
 *
 * The section is a series of struct php_frame, the innermost first. Each is followed by the texts
 * that no earlier one has brought, and last by a struct php_absent if it has PHP_FRAME_ABSENT.
 */
#pragma once

#include "abi.h"
#include "php_machine.h"

#define PHP_FRAMES RUNTIME_TAG('p', 'h', 'p')

/* What is alike in every version. tests/runtimes/php/test_php.py checks it against the headers. */

#define PHP_STRING_TEXT 24 /* in a zend_string */
#define PHP_CLASS_NAME 8   /* in a zend_class_entry */
#define PHP_OPLINE_SIZE 32
#define PHP_OPLINE_LINE 24
#define PHP_GENERATOR_CALL 56
#define PHP_GENERATOR_DELEGATE 152
#define PHP_CALL_TOP (1 << 17)
#define PHP_CALL_GENERATOR (1 << 24)
#define PHP_TYPE_OBJECT 8 /* in the low byte of a call's info */
#define PHP_INTERNAL_FUNCTION 1
#define PHP_USER_FUNCTION 2
#define PHP_EVAL_CODE 4

/* A part of executor_globals. */
struct php_executor {
	__u64 stack_top; /* from here to `stack_end`, the VM's stack holds only dead frames */
	__u64 stack_end;
	__u64 unused[2];
	__u64 current_call;
};

/* The start of a zend_execute_data. */
struct php_call {
	__u64 opline;
	__u64 unused[2];
	__u64 function;
	__u64 object;
	__u32 info;
	__u32 arguments;
	__u64 caller;
};

/* The start of a zend_function. */
struct php_function_head {
	__u8 type;
	__u64 name;
	__u64 scope;
};

/* A part of a zend_op_array. */
struct php_function_source {
	__u64 file;
	__u32 first_line;
	__u32 last_line;
};

/* No zend_op_array is shorter, and none has its source farther in. */
#define PHP_FUNCTION_BYTES 184
/* A longer name or path is cut. */
#define PHP_TEXT_BYTES 4096

struct php_capture {
	__u64 executor; /* the address of the struct php_executor */
	/* In a zend_op_array. The number of opcodes is 4 bytes wide. */
	__u8 opcode_count_offset;
	__u8 opcodes_offset;
	__u8 source_offset;
	__u8 with_lines;
};

enum php_frame_flag {
	PHP_FRAME_ENTERS = 1 << 0,    /* C called it, and so entered the interpreter anew */
	PHP_FRAME_INTERNAL = 1 << 1,  /* its function is written in C */
	PHP_FRAME_DELEGATES = 1 << 2, /* it waits in `yield from`. These come outermost first */
	PHP_FRAME_RUNNING = 1 << 3,   /* the opline's register points into its function */
	PHP_FRAME_ABSENT = 1 << 4,
	PHP_FRAME_END = 1 << 5, /* not a frame: it says that none is missing */
};

struct php_frame {
	__u32 size; /* with what follows it; a multiple of 8 */
	__u32 flags;
	/* Offsets in the section, or 0. */
	__u32 name;
	__u32 class_name;
	__u32 file;
	/* Each is 0 if unknown. */
	__u32 first_line;
	__u32 last_line;
	__u32 line;
};

/*
 * The addresses of what could not be read; 0 for the rest. A worker has no page of opcache's shared
 * memory until it touches it, and BPF cannot bring one in.
 */
struct php_absent {
	__u64 function;
	__u64 name;
	__u64 scope;
	__u64 class_name;
	__u64 file;
	__u64 opline;
};
