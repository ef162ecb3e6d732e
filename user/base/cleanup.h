/* Variables that release what they hold when they leave scope. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(cleanup_memory)
#define AUTO_CLOSE CLEANUP(cleanup_fd)
#define AUTO_FCLOSE CLEANUP(cleanup_stream)
#define AUTO_CLOSEDIR CLEANUP(cleanup_directory)

static inline void cleanup_memory(void *pointer)
{
	free(*(void **)pointer);
}

/* Keeps errno, which the caller of a failing function is about to read. */
static inline void cleanup_fd(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

static inline void cleanup_stream(FILE **stream)
{
	if (*stream)
		fclose(*stream);
}

static inline void cleanup_directory(DIR **directory)
{
	if (*directory)
		closedir(*directory);
}

/* Hands an AUTO_CLOSE descriptor to a new owner. */
static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}
