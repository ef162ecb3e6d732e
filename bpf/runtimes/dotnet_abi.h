/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What .NET's capture and .NET's reader tell each other. */
#pragma once

#include "abi.h"

/* It is empty. Its address is on the stack of the thread that has stopped all the others. */
#define DOTNET_COLLECTOR RUNTIME_TAG('c', 'l', 'r')

struct dotnet_capture {
	__u64 collector;    /* the address of the variable that points to that thread */
	__u32 is_indirect;  /* it is the address of that address */
	__u32 frame_offset; /* of the thread's latest record of a call into the runtime */
};
