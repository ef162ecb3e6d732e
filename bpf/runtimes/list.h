/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The runtimes that have something to capture, each with its tag. Part of capture_vm.h. */
#pragma once

#include "cpython.h"
#include "dotnet.h"
#include "erlang.h"
#include "hotspot.h"
#include "php.h"
#include "ruby.h"
#include "v8.h"

#define FOR_EACH_CAPTURE(call)                  \
	call(CPYTHON_STEPS, capture_cpython);   \
	call(DOTNET_COLLECTOR, capture_dotnet); \
	call(ERLANG_STACK, capture_erlang);     \
	call(HOTSPOT_CHUNKS, capture_hotspot);  \
	call(PHP_FRAMES, capture_php);          \
	call(RUBY_FRAMES, capture_ruby);        \
	call(V8_FRAMES, capture_v8);
