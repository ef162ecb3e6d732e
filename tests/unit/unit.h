/* What every unit test includes. Each file is a program of its own. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/macros.h"

#define TEST(name) static void name(void **state)
#define RUN(...)                                                   \
	int main(void)                                             \
	{                                                          \
		const struct CMUnitTest tests[] = { __VA_ARGS__ }; \
		return cmocka_run_group_tests(tests, NULL, NULL);  \
	}
#define T cmocka_unit_test

/* Seeded by its caller, so that a failure comes again. */
static inline uint64_t random_below(uint64_t *seed, uint64_t bound)
{
	*seed = *seed * 6364136223846793005 + 1442695040888963407;
	return (*seed >> 24) % bound;
}

static inline int scratch_file(void)
{
	int fd = memfd_create("scratch", 0);

	assert_true(fd >= 0);
	return fd;
}

static inline void append(int fd, const void *data, size_t size)
{
	assert_int_equal(pwrite(fd, data, size, lseek(fd, 0, SEEK_END)), size);
}
