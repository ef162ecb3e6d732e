#include "runtimes/v8/audit.h"

#include <stddef.h>

/* What has no lines is read once. Anything else is tried again in each sample. */
#define FEW 2
#define MANY 32

static const struct {
	const char *name;
	unsigned least_failures;
	bool is_settled_by_a_pass; /* none comes by chance, but dead code fails */
} subjects[V8_AUDIT_SUBJECTS] = {
	[V8_AUDIT_SCRIPTS] = { "scripts", MANY },
	[V8_AUDIT_NAMES] = { "functions", MANY },
	[V8_AUDIT_BYTECODE_LINES] = { "lines of interpreted code", FEW },
	[V8_AUDIT_BASELINE_LINES] = { "lines of baseline code", FEW },
	[V8_AUDIT_OPTIMISED_LINES] = { "lines of optimised code", FEW },
	[V8_AUDIT_OPTIMISED_CODE] = { "optimised code", MANY, true },
	[V8_AUDIT_REGEXPS] = { "regular expressions", MANY, true },
	[V8_AUDIT_WASM] = { "WebAssembly code", MANY },
};

const char *v8_audit_take_fault(struct v8_audit *audit)
{
	for (size_t i = 0; i < V8_AUDIT_SUBJECTS; i++) {
		if (audit->passed[i] && subjects[i].is_settled_by_a_pass)
			continue;
		if (audit->failed[i] >= subjects[i].least_failures &&
		    audit->failed[i] > audit->passed[i] && !audit->is_reported[i]) {
			audit->is_reported[i] = true;
			return subjects[i].name;
		}
	}
	return NULL;
}
