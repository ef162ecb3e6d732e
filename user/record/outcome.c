#include "record/outcome.h"

#include <inttypes.h>

#include "base/log.h"
#include "record/backlog.h"

/* A target that is on a CPU for under this share of a second or more is mostly waiting. */
#define IDLE_PERCENT 10
/* Waiting threads that are, on average, more than this many hide those that matter. */
#define MANY_WAITING 8

void outcome_count_losses(struct profile *profile, const struct pipeline *pipeline,
			  uint64_t orphans)
{
	struct sampler_losses losses = sampler_losses(pipeline->sampler);

	profile->dropped = losses.dropped + orphans;
	if (pipeline->absence.dropped)
		log_line("%" PRIu64
			 " samples were dropped while jitprof was stopped or held up, for "
			 "%.1f s; let it run while it records",
			 pipeline->absence.dropped, (double)pipeline->absence.span / SECOND);
	if (losses.dropped > losses.throttled + losses.late + pipeline->absence.dropped)
		log_line("samples came faster than they could be read; lower -F or --max-stack");
	if (losses.late + orphans)
		log_line("%" PRIu64 " samples of waiting threads were dropped, as jitprof fell "
			 "behind; lower -F",
			 losses.late + orphans);
	if (losses.throttled)
		log_line("the kernel paused sampling, which dropped about %" PRIu64
			 " samples; lower -F, or raise kernel.perf_event_max_sample_rate",
			 losses.throttled);
	if (losses.unfollowed)
		log_line("%" PRIu64
			 " child processes were not sampled: too many were alive at once",
			 losses.unfollowed);
	backlog_report(pipeline);
}

static void advise_on_waiting(const struct profile *profile, const struct sampler_options *sampling)
{
	double busy =
		percent((profile->samples + profile->dropped) * profile->period, profile->duration);
	double waiting =
		percent(profile->waiting_samples * profile->period, profile->duration) / 100;

	if (!profile->is_wall && !profile->samples)
		log_line("the target used no CPU time; to see where it waits, add --wall");
	else if (!profile->is_wall && sampling->scope == SCOPE_TARGETS &&
		 profile->duration >= SECOND && busy < IDLE_PERCENT)
		log_line("the target was on a CPU for %.1f%% of the time; to see where it waits, "
			 "add --wall",
			 busy);
	else if (waiting > MANY_WAITING)
		log_line("%.0f threads were waiting, on average, and most may be idle; to find "
			 "those that matter, add --focus FUNCTION or --group-by thread",
			 waiting);
}

static bool is_idle(const struct profile *profile)
{
	uint64_t running = profile->samples - profile->waiting_samples + profile->dropped;

	return percent(running * profile->period, profile->duration) < IDLE_PERCENT;
}

void outcome_advise(const struct profile *profile, const struct pipeline *pipeline,
		    const struct sampler_options *sampling, bool has_unsampled_children)
{
	if (has_unsampled_children && sampling->mode != SAMPLE_WAITING_THREADS && is_idle(profile))
		log_line("the target used %s CPU time, but its children were not sampled; add "
			 "--children",
			 profile->samples > profile->waiting_samples ? "little" : "no");
	else
		advise_on_waiting(profile, sampling);
	if (profile->samples && !pipeline->tracker.saw_jit_files && !pipeline->vms.has_read)
		log_line("no jitdump or perf map was found, so only native code is named");
}
