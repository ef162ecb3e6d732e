/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What V8's capture and V8's reader tell each other. Part of abi.h. */
#pragma once

/* Bytes below a JavaScript frame's pointer. */
#define V8_FRAME_CONTEXT 8
#define V8_FRAME_FUNCTION 16
#define V8_FRAME_OFFSET 40

/* In a SharedFunctionInfo, bytes after its script; and in that Script. */
#define V8_LITERAL_AFTER_SCRIPT 20
#define V8_UNIQUE_AFTER_SCRIPT 24
#define V8_SCRIPT_ID 64

struct v8_capture {
	__u64 file_code; /* where V8's own is. It never goes away, so it is no news */
	__u32 file_code_size;
	__u8 shared_offset; /* in a JSFunction */
	__u8 script_offset; /* in a SharedFunctionInfo */
	__u8 has_unique_ids;
};

struct v8_identity {
	__u64 shared;  /* where its SharedFunctionInfo was */
	__u32 serial;  /* its unique id, or in a V8 that has none, the id of its script */
	__u32 literal; /* its number within its script */
};

struct v8_frame {
	__u64 fp; /* 0 for the function that a register held, which may be just starting */
	struct v8_identity identity;
	__u64 bytecode_offset; /* as in an interpreted frame: from the BytecodeArray's pointer */
};
