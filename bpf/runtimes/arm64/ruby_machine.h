/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* From the thread pointer to the C library's pointer to its vector of thread-local variables. */
#define RUBY_GLIBC_VECTOR 0
#define RUBY_MUSL_VECTOR (-8)
