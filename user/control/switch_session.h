/* The far end of a session in control/switcher.h. Any step here may block for good. */
#pragma once

#include "runtime/switch.h"

/* One runtime in one process. */
struct switch_subject {
	pid_t pid;
	uint64_t start_ticks; /* tells it from a later process with that pid */
	const struct late_switch *method;
};

struct switch_request {
	bool may_switch; /* otherwise it only checks */
	bool has_dump;	 /* these two are as in struct switch_target */
	bool accepts_risk;
};

/* With SWITCH_ON, an O_PATH descriptor for the dump may come too. */
struct switch_report {
	enum switch_state state;
	struct error error;
};

void switch_session_run(int socket, const struct switch_subject *subject);

#define SWITCH_SILENT "it has not answered; check that it is not frozen, nor its file systems hung"
