#include "runtimes/hotspot/audit.h"

#include "runtimes/hotspot/bytecodes.h"
#include "runtimes/hotspot/methods.h"

/* An encoding is the same throughout a build, so these many methods speak for the rest. */
#define ENOUGH_METHODS 64
#define MOST_POSITIONS 32
/* A frame also fails now and then because the unwinder has guessed wrongly. */
#define LEAST_FAILURES 32
#define PASSES_FOR_A_FAILURE 10

static bool is_tested(const struct hotspot_audit *audit)
{
	unsigned release = audit->lifetimes->jvm->layout.release;

	return release <= 11 || release == 17 || (release >= 20 && release <= 26);
}

void hotspot_audit_count(struct hotspot_audit *audit, enum hotspot_subject subject, bool is_sound)
{
	if (is_sound)
		audit->passed[subject]++;
	else if (!is_tested(audit) && hotspot_is_undisturbed(audit->lifetimes))
		audit->failed[subject]++;
}

/* The JVM rewrites some calls as bytecodes of its own. Those have a receiver, so none is first. */
static bool is_call(const uint8_t *bytecodes, uint32_t offset)
{
	return bytecodes && (hotspot_is_invoke(bytecodes[offset]) ||
			     (offset && bytecodes[offset] >= FIRST_REWRITTEN));
}

/* Each scope is within its method, each caller is at a call, and the last is what was compiled. */
static bool is_sound_chain(struct hotspot_lifetimes *lifetimes, const struct hotspot_blob *blob,
			   uint32_t innermost)
{
	struct hotspot_scope scope = { 0 };

	for (uint32_t number = innermost; number; number = scope.caller) {
		if (!hotspot_scopes_decode(&blob->scopes, lifetimes->jvm, number, &scope))
			return false;

		struct hotspot_method *method = hotspot_method_find(lifetimes, scope.method);

		if (!method || method->has_bad_lines ||
		    scope.bytecode >= MAX(method->function.code.size, 1))
			return false;
		if (number != innermost &&
		    (!method->function.code.size ||
		     !is_call(hotspot_method_bytecodes(lifetimes->jvm, method), scope.bytecode)))
			return false;
	}
	return scope.method == blob->method;
}

static bool is_sound_code(struct hotspot_lifetimes *lifetimes, const struct hotspot_blob *blob)
{
	size_t count = blob->scopes.positions.count;

	for (size_t i = 0; i < count; i += 1 + count / MOST_POSITIONS) {
		const struct hotspot_position *position = &blob->scopes.positions.items[i];

		if (position->offset > blob->code.size ||
		    !is_sound_chain(lifetimes, blob, position->scope))
			return false;
	}
	return true;
}

bool hotspot_audit_code(struct hotspot_audit *audit, struct hotspot_blob *blob)
{
	if (is_tested(audit) || !blob->scopes.positions.count)
		return true;
	if (!blob->is_sound && audit->sound_methods < ENOUGH_METHODS) {
		blob->is_sound = is_sound_code(audit->lifetimes, blob);
		audit->sound_methods += blob->is_sound;
	}

	bool is_sound = blob->is_sound || audit->sound_methods == ENOUGH_METHODS;

	hotspot_audit_count(audit, AUDIT_COMPILED, is_sound);
	return is_sound;
}

bool hotspot_audit_holds(const struct hotspot_audit *audit, struct error *error)
{
	static const char *const subjects[] = {
		[AUDIT_COMPILED] = "compiled methods", [AUDIT_INTERPRETED] = "interpreted frames"
	};

	for (size_t i = 0; i < AUDIT_SUBJECTS; i++)
		if (audit->failed[i] >= LEAST_FAILURES &&
		    audit->failed[i] * PASSES_FOR_A_FAILURE > audit->passed[i])
			return error_fail(error,
					  "its JDK %u has a form of %s that jitprof does not know",
					  audit->lifetimes->jvm->layout.release, subjects[i]);
	return true;
}
