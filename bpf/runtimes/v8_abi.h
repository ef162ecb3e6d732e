/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What V8's capture and V8's reader tell each other. */
#pragma once

#include "abi.h"
#include "v8_machine.h"

#define V8_FRAMES RUNTIME_TAG('v', '8', 'f') /* struct v8_frame, by frame pointer */
/* struct v8_identity, the innermost first. Its address is 1 if none is missing. */
#define V8_AWAITERS RUNTIME_TAG('v', '8', 'a')

/* Bytes below a JavaScript frame's pointer. */
#define V8_FRAME_CONTEXT 8
#define V8_FRAME_FUNCTION 16
#define V8_FRAME_OFFSET 40

/* In a SharedFunctionInfo, bytes after its script; and in that Script. */
#define V8_LITERAL_AFTER_SCRIPT 20
#define V8_SCRIPT_ID 64

#define V8_PAGE_SIZE (256 * 1024UL)
/* Each is one reaction of a promise, which may lead to a function. */
#define V8_MOST_AWAIT_STEPS 128

static inline __u64 v8_page_of(__u64 address)
{
	return address & -V8_PAGE_SIZE;
}

/* The state of one call of an async function, or of an async generator. */
struct v8_generator {
	__u64 map, properties, elements;
	__u64 function, context, receiver;
	__u64 position; /* as in an interpreted frame, if it is suspended */
	__u64 resume_mode;
	__u64 continuation; /* negative unless it is suspended */
	__u64 registers;
	__u64 promise;	   /* a generator has a queue of requests there */
	__u64 is_awaiting; /* only a generator has this */
};

struct v8_await_layout {
	/* These are types. */
	__u16 function, promise, capability, reaction, fulfill_job, reject_job;
	__u16 async_function, async_generator;
	__u8 function_shared;
	__u8 reaction_handler; /* for fulfilment */
};

struct v8_capture {
	__u64 file_code; /* where V8's own is. It never goes away */
	__u32 file_code_size;
	__u8 shared_offset; /* in a JSFunction */
	__u8 script_offset; /* in a SharedFunctionInfo */

	/* These are zeros unless awaiters are wanted. */
	__u8 has_page_records;
	__u8 page_collector; /* in such a record */
	__s32 microtask;     /* from that */
	struct v8_await_layout awaits;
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
