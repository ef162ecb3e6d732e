/*
 * Reading files that someone else controls.
 *
 * A path is first opened with O_PATH, which has no effect on a device or a FIFO, and is opened
 * for reading only once it has proved to be a regular file. Nothing is ever mapped, so a file
 * that shrinks cannot raise SIGBUS.
 */
#pragma once

#include <dirent.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/error.h"

#define SHORT_PATH_SIZE 64

/* Formats a path that holds only numbers, as in /proc. It lasts to the end of the block. */
#define SHORT_PATH(...) file_format_path((char[SHORT_PATH_SIZE]){ 0 }, __VA_ARGS__)
#define FD_PATH(fd) SHORT_PATH("/proc/self/fd/%d", fd)

__attribute__((format(printf, 2, 3))) char *file_format_path(char *out, const char *format, ...);

/* An O_PATH descriptor for `path`, inside `root`. `resolve` adds to openat2()'s flags. */
int file_resolve_within(int root, const char *path, int flags, uint64_t resolve);

/* Opens for reading what the O_PATH descriptor `handle` refers to. `path` is for messages. */
int file_reopen_regular(int handle, const char *path, struct error *error);

/* Opens a regular file that the user named. Of symbolic links, only those in /proc pass. */
int file_open_regular(const char *path, struct error *error);

/* These five also take a descriptor as in base/served_file.h. */

bool file_stat(int fd, struct stat *status);
bool file_is_served(int fd);

/* Reads up to `size` bytes at `offset`, and returns how many bytes there were. */
size_t file_read_some(int fd, uint64_t offset, void *out, size_t size);

static inline bool file_read(int fd, uint64_t offset, void *out, size_t size)
{
	return file_read_some(fd, offset, out, size) == size;
}

/* The offset of the first such bytes in the 128 MiB that start at `from`; or 0. */
uint64_t file_find(int fd, uint64_t from, const void *bytes, size_t size);

bool file_write(int fd, const void *data, size_t size);

/* Reads the start of a small file, such as one in /proc, as a string. */
bool file_read_text(int directory, const char *path, char *out, size_t size);

/* Opens a directory for readdir(), or returns NULL. Does not follow a symbolic link. */
DIR *file_list(int directory, const char *path);

/* Whether the file system that `fd` is on lets a library be loaded from it. */
bool file_system_runs_code(int fd);

static inline bool file_is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether two looks at one file show the same contents, as far as its metadata can tell. */
static inline bool file_is_unchanged(const struct stat *a, const struct stat *b)
{
	return a->st_size == b->st_size && a->st_mtim.tv_sec == b->st_mtim.tv_sec &&
	       a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}
