/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What V8's capture and V8's reader tell each other. */
#pragma once

#include "abi.h"
#include "v8_machine.h"

#define V8_FRAMES RUNTIME_TAG('v', '8', 'f') /* struct v8_frame, by frame pointer */

/* Bytes below a JavaScript frame's pointer. */
#define V8_FRAME_CONTEXT 8
#define V8_FRAME_FUNCTION 16
#define V8_FRAME_OFFSET 40

/* In a SharedFunctionInfo, bytes after its script; and in that Script. */
#define V8_LITERAL_AFTER_SCRIPT 20
#define V8_SCRIPT_ID 64

struct v8_capture {
	__u64 file_code; /* where V8's own is. It never goes away */
	__u32 file_code_size;
	__u8 shared_offset; /* in a JSFunction */
	__u8 script_offset; /* in a SharedFunctionInfo */
};

struct v8_identity {
	__u64 shared;	       /* where its SharedFunctionInfo was */
	__u32 script_id;       /* its isolate gives no other script that number */
	__u32 script_place;    /* the low half of where that script was */
	__u32 literal;	       /* its number within its script */
	__u32 bytecode_offset; /* as in an interpreted frame: from the BytecodeArray's pointer */
};

struct v8_frame {
	__u64 fp; /* 0 for the function that a register held, which may be just starting */
	struct v8_identity identity;
};
