/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Capturing which of .NET's threads is collecting garbage. Part of capture_vm.h. */
#pragma once

#include "capture.h"
#include "dotnet_abi.h"

static __always_inline int capture_dotnet(const struct capture *capture,
					  const struct vm_capture *vm)
{
	const struct dotnet_capture *layout = (const void *)vm->layout;
	struct sample *sample = current_sample();
	__u64 at = layout->collector + vm->bias;

	if (layout->is_indirect && read_target(&at, sizeof(at), (void *)at))
		return READ_LATER;
	if (sample && !read_target(&at, sizeof(at), (void *)at) && at &&
	    !read_target(&at, sizeof(at), (void *)at + layout->frame_offset))
		add_section(sample, DOTNET_COLLECTOR, at);
	return READ_LATER;
}
