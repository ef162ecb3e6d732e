/* Something that happened to a process, and that changes what its addresses mean. */
#pragma once

#include "proc/maps.h"

enum event_kind {
	EVENT_MAP,
	EVENT_FORK,
	EVENT_EXEC,
	EVENT_EXIT, /* of one thread, which may have been the last */
	EVENT_LOST, /* events of any process may be missing: a buffer was full, or a CPU new */
};

struct event {
	enum event_kind kind;
	uint64_t time;
	uint64_t since; /* EVENT_LOST */
	pid_t pid;
	pid_t parent;		     /* EVENT_FORK */
	struct proc_mapping mapping; /* EVENT_MAP */
};

typedef void event_handler(const struct event *event, void *context);
