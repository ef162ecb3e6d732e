/*
 * Allocation that does not fail.
 *
 * Every size that a target controls is checked against a stated limit before it gets here, so
 * running out of memory is a fault of the machine. These functions then say so and abort.
 */
#pragma once

#include <stddef.h>

#define RETURNS_MEMORY __attribute__((returns_nonnull, warn_unused_result))

RETURNS_MEMORY void *alloc_bytes(size_t size);
RETURNS_MEMORY void *alloc_zeroed(size_t count, size_t size);
RETURNS_MEMORY void *alloc_aligned(size_t size, size_t alignment);
RETURNS_MEMORY void *alloc_resize(void *old, size_t count, size_t size);
RETURNS_MEMORY void *alloc_copy(const void *data, size_t size);
char *alloc_string(const char *text); /* gives NULL for NULL */
RETURNS_MEMORY __attribute__((format(printf, 1, 2))) char *alloc_printf(const char *format, ...);

/* For a library's own allocations. */
__attribute__((noreturn)) void alloc_fail(void);

#define alloc_one(type) ((type *)alloc_zeroed(1, sizeof(type)))
