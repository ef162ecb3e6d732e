#include "symbolize/labeller.h"

#include "base/cleanup.h"
#include "proc/cgroup.h"

struct label_set {
	struct profile *profile;
	struct label labels[LABELS_MAX];
	size_t count;
};

static void add(struct label_set *set, const char *key, const char *value)
{
	AUTO_FREE char *cut = value ? alloc_printf("%.*s", LABEL_VALUE_MAX, value) : NULL;
	struct label label = { profile_add_name(set->profile, key),
			       profile_add_name(set->profile, cut) };

	for (size_t i = 0; i < set->count; i++)
		if (set->labels[i].key == label.key)
			return;
	if (label.value && set->count < LABELS_MAX)
		set->labels[set->count++] = label;
}

static const char *runtime_of(const struct process *process)
{
	runtime_set set = process->runtimes;
	const struct runtime *runtime = runtime_next(&set);

	if (runtime)
		return runtime->id;
	if (process->proc.is_kernel_thread)
		return "kernel";
	return jit_files_any(&process->jit) ? "jit" : "native";
}

/* It can be moved, so this looks again each time. */
static const char *cgroup_of(struct process *process, const struct sample *sample)
{
	char *path = cgroup_of_process(&process->proc);

	if (!path)
		path = cgroup_by_id(sample->cgroup);
	if (path) {
		free(process->labels.cgroup);
		process->labels.cgroup = path;
	}
	return process->labels.cgroup ? process->labels.cgroup : "";
}

static uint32_t make_frame(const struct labeller *labeller, struct process *process,
			   const struct sample *sample)
{
	AUTO_FREE char *name = alloc_printf("%.15s", sample->process_name);
	const char *cgroup = cgroup_of(process, sample);
	AUTO_FREE char *container = cgroup_container_id(cgroup);
	AUTO_FREE char *unit = cgroup_service(cgroup);
	struct label_set set = { labeller->profile };

	for (size_t i = 0; i < labeller->given_count; i++)
		add(&set, labeller->given[i].key, labeller->given[i].value);
	add(&set, LABEL_SERVICE, unit);
	add(&set, LABEL_SERVICE, process->proc.is_kernel_thread ? "kernel" : name);
	add(&set, LABEL_RUNTIME, runtime_of(process));
	add(&set, LABEL_CGROUP, cgroup);
	add(&set, LABEL_CONTAINER, container);

	struct frame_source frame = { FRAME_PROCESS, name, .number = sample->pid,
				      .labels = profile_add_labels(set.profile, set.labels,
								   set.count) };

	return profile_add_frame(set.profile, &frame);
}

uint32_t labeller_frame(const struct labeller *labeller, struct process *process,
			const struct sample *sample)
{
	struct process_labels *known = &process->labels;

	if (known->serial != labeller->serial || known->cgroup_id != sample->cgroup ||
	    known->runtimes != process->runtimes ||
	    strncmp(known->name, sample->process_name, sizeof(known->name)) != 0) {
		known->frame = make_frame(labeller, process, sample);
		known->serial = labeller->serial;
		known->cgroup_id = sample->cgroup;
		known->runtimes = process->runtimes;
		memcpy(known->name, sample->process_name, sizeof(known->name));
	}
	return known->frame;
}
