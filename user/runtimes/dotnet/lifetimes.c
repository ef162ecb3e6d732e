#include "runtimes/dotnet/lifetimes.h"

#include "base/clock.h"

/* Replacing code that was running takes two collections, two finalisers and a compilation. */
#define INSTANT MILLISECOND
/* How late new code may be read in a process that has not been seen to free any. */
#define CALM_TRUST (100 * MILLISECOND)
/* What has lasted is trusted to go on lasting, for one part in so many of its age. */
#define AGE_SHARE 4
#define FREEING_SPELL (5 * SECOND)
#define TRIAL_SPELL SECOND

static uint64_t now_of(const struct dotnet_lifetimes *lifetimes)
{
	return clock_now(lifetimes->vm->context->clock);
}

static void be_wary(struct dotnet_lifetimes *lifetimes, uint64_t spell)
{
	struct vm *vm = lifetimes->vm;

	vm->restless_until = MAX(vm->restless_until, lifetimes->looked + spell);
}

void dotnet_lifetimes_move_to(struct dotnet_lifetimes *lifetimes, uint64_t sampled)
{
	lifetimes->sampled = sampled;
	if (sampled > lifetimes->looked)
		lifetimes->looked = MAX(now_of(lifetimes), sampled);
}

/* How long running code is taken to stay where it is. */
static uint64_t trust_of(const struct dotnet_lifetimes *lifetimes)
{
	return lifetimes->sampled > lifetimes->vm->restless_until ? CALM_TRUST : INSTANT;
}

void dotnet_note_read(struct dotnet_lifetimes *lifetimes, struct dotnet_lifetime *lifetime)
{
	/* We may have been preempted, so one time is from before the read and one from after. */
	uint64_t now = now_of(lifetimes), age = clock_before(lifetime->last, lifetime->met);

	/* Others may have come and gone since the last reading, and then one just like it. */
	if (!lifetime->met || now > lifetime->last + MAX(trust_of(lifetimes), age / AGE_SHARE))
		lifetime->first = now;
	lifetime->met = lifetime->met ?: now;
	lifetime->last = lifetimes->looked;
}

void dotnet_note_freed(struct dotnet_lifetimes *lifetimes)
{
	be_wary(lifetimes, FREEING_SPELL);
}

void dotnet_note_new_heap(struct dotnet_lifetimes *lifetimes)
{
	be_wary(lifetimes, TRIAL_SPELL);
}

bool dotnet_confirm(const struct dotnet_lifetimes *lifetimes,
		    const struct dotnet_lifetime *lifetime)
{
	return lifetime->first <= lifetimes->sampled + trust_of(lifetimes);
}
