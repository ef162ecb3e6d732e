/*
 * Resolving a path that the user gave, so that no other user can steer what root does there.
 *
 * The path is walked once, a component at a time, by descriptor. What is checked is the descriptor
 * that is then used, so a later rename changes nothing. The trusted are root, the user who ran sudo
 * and the user whom we run as. These are refused:
 *
 *  - a symbolic link or a FIFO that is not theirs;
 *  - a link in /proc/PID of a process that is not theirs;
 *  - in a directory that others can write to, anything with a second hard link, and a file to be
 *    read that belongs neither to the trusted nor to the directory's owner.
 *
 * Other users' directories may be on the way: they decide only what happens inside them.
 */
#pragma once

#include <stdbool.h>

enum path_purpose {
	PATH_TO_READ,
	/* It need not exist. A file or link at the end is to be replaced, and is not followed. */
	PATH_TO_WRITE,
	/* A directory. Missing ones are made, for the user who ran sudo alone. */
	PATH_TO_FILL,
};

struct trusted_path {
	int directory; /* O_PATH: where the last component is */
	int handle;    /* O_PATH: what the path leads to; or -1 if that is to be replaced */
	char refusal[384];
};

/* A relative `text` starts at `start`. Sets errno on failure. Deinitialise `path` even then. */
bool trusted_path_resolve(struct trusted_path *path, int start, const char *text,
			  enum path_purpose purpose);
void trusted_path_deinit(struct trusted_path *path);

/* Opens what the path led to, or returns -1 and sets errno. */
int trusted_path_open(const struct trusted_path *path, int flags);

/* Why resolving or opening has just failed, for a message. */
const char *trusted_path_cause(const struct trusted_path *path);
