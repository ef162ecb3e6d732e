/*
 * Debug files for modules, from the servers in DEBUGINFOD_URLS. Nothing here waits for one.
 *
 * Without that variable there is no process and no library, and nothing is ever asked for.
 */
#pragma once

#include "target/module.h"

struct downloader {
	int socket;			/* to the process that downloads; -1 if there is none */
	bool wants_dwarf;		/* and so its supplementary files */
	ARRAY(struct module *) waiting; /* in the order asked */
	uint64_t settled;		/* how many modules have stopped waiting */
	uint64_t heard; /* when a request last began, grew or ended, on the workers' clock */
	size_t absent;	/* files that no server has */
	char *first_absent;
	bool warned;
};

/* No other thread may be running. It must be deinitialised before the modules, even on failure. */
bool downloader_init(struct downloader *downloader, bool wants_dwarf, struct error *error);
void downloader_deinit(struct downloader *downloader);

static inline bool downloader_is_on(const struct downloader *downloader)
{
	return downloader->socket >= 0;
}

/* Asks for the module's debug file, once. Returns whether that is still to come. */
bool downloader_ask(struct downloader *downloader, struct module *module);

/* Gives modules the files that have come, after waiting up to `patience` for any reply. */
void downloader_poll(struct downloader *downloader, uint64_t patience);
