/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What Ruby's capture and Ruby's reader tell each other.
 *
 * The section is a series of struct ruby_frame, the innermost first. Its address is that of the
 * innermost `rb_vm_tag`, which lies on the native stack that those frames belong to.
 */
#pragma once

#include "abi.h"

#define RUBY_FRAMES RUNTIME_TAG('r', 'b', 'f')
/* It is empty. Its address is that of the sample's `rb_thread_t`. */
#define RUBY_THREAD RUNTIME_TAG('r', 'b', 't')
/* It is empty. The thread is in the queue for the GVL. */
#define RUBY_QUEUED RUNTIME_TAG('r', 'b', 'q')

/* What is alike in every version. */

/* In the first word of an object. */
#define RUBY_TYPE_MASK 0x1f
#define RUBY_TYPE_CLASS 0x02
#define RUBY_TYPE_MODULE 0x03
#define RUBY_TYPE_STRING 0x05
#define RUBY_TYPE_ARRAY 0x07
#define RUBY_TYPE_MOVED 0x1e
#define RUBY_STRING_IS_APART (1 << 13)
#define RUBY_ARRAY_IS_EMBEDDED (1 << 13)
/* The interpreter's own objects have one type, and a kind. */
#define RUBY_IMEMO_MASK 0xf01f
#define RUBY_IMEMO_SVAR 0x201a
#define RUBY_IMEMO_METHOD 0x601a
#define RUBY_IMEMO_ISEQ 0x701a

/* In the flags of an environment. */
#define RUBY_ENV_IS_LOCAL 0x02
#define RUBY_ENV_FINISHES 0x20	/* its frame is the outermost of one call of vm_exec() */
#define RUBY_ENV_IS_METHOD 0x40 /* though it is a block's */
#define RUBY_ENV_KIND_MASK 0x7fff0001
#define RUBY_ENV_METHOD 0x11110001
#define RUBY_ENV_BLOCK 0x22220001
#define RUBY_ENV_TOP 0x44440001
#define RUBY_ENV_C_METHOD 0x55550001
#define RUBY_ENV_C_BLOCK 0x66660001
#define RUBY_ENV_EVAL 0x77770001
#define RUBY_ENV_DUMMY 0x79990001

/* In the first word of a definition. */
#define RUBY_DEFINITION_MASK 0xf
#define RUBY_DEFINED_BY_BLOCK 4

/* The start of an rb_execution_context_t, of which each thread and each fiber has one. */
struct ruby_context {
	__u64 stack; /* values grow up from its start, and frames down from its end */
	__u64 stack_words;
	__u64 frame;
	__u64 tag;
	__u64 unused[2];
	__u64 thread;
};

/* The start of an rb_control_frame_t. */
struct ruby_control_frame {
	__u64 pc;
	__u64 sp;
	__u64 iseq;
	__u64 self;
	__u64 env; /* points to the `flags` of a struct ruby_env */
};

struct ruby_env {
	__u64 method; /* or a lexical scope, or 0. A local one's may be within an svar */
	__u64 outer;  /* with tags in its low bits; not of a local one */
	__u64 flags;
};

/* The first words of any object, by its type. */
union ruby_object {
	__u64 words[5];
	__u64 flags;
	struct {
		__u64 flags, unused, destination;
	} moved;
	struct {
		__u64 flags, unused, length, bytes;
	} string;
	struct {
		__u64 flags, unused, length, capacity, items;
	} array;
	struct {
		__u64 flags, method;
	} svar;
	struct {
		__u64 flags, unused, definition, called_id, owner;
	} method;
	struct {
		__u64 flags, unused, body;
	} iseq;
};

#define RUBY_EMBEDDED_ITEMS 2 /* the index of an embedded array's first word */

/* The start of an rb_method_definition_t. */
struct ruby_definition {
	__u64 type;
	__u64 code; /* an iseq, or a C function */
	__u64 unused[2];
	__u64 name; /* an ID */
	__u64 serial;
};

/* The start of an rb_iseq_constant_body. */
struct ruby_body {
	__u32 type;
	__u32 words; /* of instructions */
	__u64 instructions;
	__u64 unused[6];
	__u64 path; /* a string, or an array of that and the real path */
	__u64 base_label;
	__u64 label;
	__u64 position[3];
};

#define RUBY_MOST_HOPS 4

/* What differs between versions. */
struct ruby_layout {
	__u8 frame_size;
	__u8 thread_context;
	__u8 singleton_bit;
	__u8 has_small_slots; /* an embedded string's length is in its flags */
	/*
	 * The offsets that lead from a class to its name, and from a singleton class to its object.
	 * Before 3.3 both lead to the first instance variable, which is seldom not the name.
	 */
	__u8 hops;
	__u8 to_name[RUBY_MOST_HOPS];
	__u8 to_attached[RUBY_MOST_HOPS];
};

#define RUBY_TAIL_WORDS 8

/* What ruby_identity.h finds out about one. */
struct ruby_function {
	struct ruby_layout layout;
	/* ruby_read_method() gives these, or zeros. */
	struct ruby_definition definition;
	__u64 owner;
	/* ruby_identify() gives these. */
	__u64 body_address;
	struct ruby_body body;
	__u64 label, path;
	__u64 class; /* that the method is shown under: its owner, or what that is attached to */
	__u8 is_class_method;
	__u64 hash;

	union ruby_object object;
	__u64 tail[RUBY_TAIL_WORDS];
};

#define RUBY_MOST_THREAD_LOCALS 4096

struct ruby_capture {
	__u64 thread_local_words; /* that the VM's file has */
	struct ruby_layout layout;
	__u32 queue_node; /* in a thread, for the GVL's queue; 0 until the reader has found it */
};

enum ruby_frame_flag {
	RUBY_FRAME_ENTERS = 1 << 0, /* C called it, and so entered the interpreter anew */
	RUBY_FRAME_IS_C = 1 << 1,
	RUBY_FRAME_IS_METHOD = 1 << 2, /* it is a block that define_method() was given */
	RUBY_FRAME_END = 1 << 3,       /* not a frame: it says that none is missing */
};

struct ruby_frame {
	/* The same wherever the collector has moved the next two; 0 if they could not be read. */
	__u64 identity;
	__u64 iseq;   /* 0 for a method that is written in C */
	__u64 method; /* 0 outside any */
	__u32 pc;     /* its low half */
	__u32 flags;
};
