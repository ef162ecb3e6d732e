/*
 * What takes time to learn of native frames: their lines and inlined calls, which another thread
 * reads from DWARF, and the names that must be downloaded.
 */
#pragma once

#include "annotate/line_finder.h"
#include "target/downloader.h"
#include "unwind/frame_cache.h"

#define LOOKUP_NONE UINT32_MAX
#define LOOKUP_UNANSWERED UINT32_MAX

struct line_lookup {
	uint32_t frame;	       /* without a line */
	uint32_t frames;       /* their list, the outermost first; or LOOKUP_UNANSWERED */
	struct module *module; /* while it waits for that one's download; or NULL */
	uint64_t address;
};

/* Zero it, then set the first three members. With lines, start the finder. */
struct line_lookups {
	struct profile *profile;
	bool with_lines;
	struct downloader *downloader;
	uint64_t downloads_seen; /* its `settled`, when the lookups were last gone through */
	struct line_finder finder;
	size_t questions; /* that the finder has yet to answer */
	struct intern frame_lists;
	ARRAY(struct line_lookup) all; /* in the order asked */
	size_t answered;	       /* all those before this one are */
	struct idmap by_entry;	       /* of the frame cache: a lookup plus two, or one for none */
	uint64_t cache_generation;
};

void line_lookups_deinit(struct line_lookups *lookups);

/* Returns the lookup for the native `frame` at `pc`; or LOOKUP_NONE if it can tell nothing. */
uint32_t line_lookups_ask(struct line_lookups *lookups, const struct cached_pc *pc, uint32_t frame);

/* Waits until `deadline`, on the workers' clock, for the finder. It never waits for a download. */
void line_lookups_take_answers(struct line_lookups *lookups, uint64_t deadline);

/* The first fails if a question is open. The second calls it once there are many. */
bool line_lookups_forget(struct line_lookups *lookups);
void line_lookups_trim(struct line_lookups *lookups);
