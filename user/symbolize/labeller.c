#include "symbolize/labeller.h"

#include <limits.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "proc/cgroup.h"
#include "runtime/app_name.h"

/* A process's labels, and what they were made from. */
struct labelled_process {
	struct process_labels labels[SAMPLE_KINDS]; /* `set` is 0 until one is needed */
	uint64_t generation;
	const char *runtime;
	uint64_t cgroup_id;
	char *cgroup; /* or NULL */
	char name[16];
	bool has_met;
	char *app;     /* or NULL */
	char *program; /* or NULL */
};

struct label_set {
	struct profile *profile;
	struct label labels[LABELS_MAX];
	size_t count;
};

static void add(struct label_set *set, const char *key, const char *value)
{
	AUTO_FREE char *cut = value ? alloc_printf("%.*s", LABEL_VALUE_MAX, value) : NULL;
	struct label label = { .key = profile_add_name(set->profile, key),
			       .value = profile_add_name(set->profile, cut) };

	for (size_t i = 0; i < set->count; i++)
		if (set->labels[i].key == label.key)
			return;
	if (label.value && set->count < LABELS_MAX)
		set->labels[set->count++] = label;
}

/* Returns NULL if the set has no such label. */
static const char *value_of(const struct label_set *set, const char *key)
{
	for (size_t i = 0; i < set->count; i++)
		if (!strcmp(profile_name(set->profile, set->labels[i].key), key))
			return profile_name(set->profile, set->labels[i].value);
	return NULL;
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

/*
 * A process that has gone keeps the cgroup that it was last seen in, unless its samples show a
 * move. They give only its v2 cgroup, which says nothing on a v1 host.
 */
static void refresh_cgroup(struct labelled_process *known, const struct process *process,
			   uint64_t id)
{
	char *path = cgroup_of_process(&process->proc);

	if (!path && (!known->cgroup || (known->cgroup_id && known->cgroup_id != id)))
		path = cgroup_by_id(id);
	if (path) {
		free(known->cgroup);
		known->cgroup = path;
	}
	known->cgroup_id = id;
}

static struct labelled_process *find_known(struct labeller *labeller, const struct process *process)
{
	struct labelled_process *known = idmap_get(&labeller->by_serial, process->serial);

	if (!known) {
		known = alloc_one(struct labelled_process);
		idmap_set(&labeller->by_serial, process->serial, known);
	}
	return known;
}

/* A process has no arguments in the midst of an exec(), and must then be read again. */
static void read_names(struct labelled_process *known, const struct proc *proc)
{
	CLEANUP(proc_strings_deinit)
	struct proc_strings arguments = proc_read_strings(proc, "cmdline");
	char program[NAME_MAX + 1], directory[PATH_MAX];

	if (!arguments.size)
		return;

	CLEANUP(proc_strings_deinit)
	struct proc_strings environment = proc_read_strings(proc, "environ");

	known->has_met = true;
	proc_working_directory(proc, directory, sizeof(directory));
	known->app = app_name_find(&arguments, &environment, directory);
	known->program =
		proc_program_name(proc, program, sizeof(program)) ? alloc_string(program) : NULL;
}

void labeller_meet(struct labeller *labeller, const struct process *process)
{
	struct labelled_process *known = find_known(labeller, process);
	const struct labelled_process *parent =
		process->family.parent
			? idmap_get(&labeller->by_serial, process->family.parent->serial)
			: NULL;

	if (known->has_met || process->proc.is_kernel_thread)
		return;
	if (!known->cgroup)
		known->cgroup = cgroup_of_process(&process->proc);
	/* A worker may have overwritten its arguments with a title. */
	if (parent && parent->has_met) {
		known->has_met = true;
		known->app = alloc_string(parent->app);
		known->program = alloc_string(parent->program);
	} else {
		read_names(known, &process->proc);
	}
}

/* A runtime may name its main thread, and so the process, after that thread's role. */
static const char *program_of(const struct labelled_process *known, const char *name)
{
	FOR_EACH_RUNTIME(runtime)
		if (runtime->main_thread && text_ends_with(name, runtime->main_thread))
			return known->program ?: known->runtime;
	return name;
}

static struct process_labels make_labels(const struct labeller *labeller,
					 const struct labelled_process *known,
					 bool is_kernel_thread, enum sample_kind kind)
{
	static const char *const states[SAMPLE_KINDS] = { STATE_NAMES };
	AUTO_FREE char *name = alloc_printf("%.15s", known->name);
	const char *cgroup = known->cgroup ? known->cgroup : "";
	AUTO_FREE char *container = cgroup_container_id(cgroup);
	AUTO_FREE char *unit = cgroup_service(cgroup);
	struct label_set set = { .profile = labeller->profile };

	for (size_t i = 0; i < labeller->given_count; i++)
		add(&set, labeller->given[i].key, labeller->given[i].value);
	add(&set, LABEL_APP, known->app);
	add(&set, LABEL_RUNTIME, known->runtime);
	add(&set, LABEL_CGROUP, cgroup);
	add(&set, LABEL_CONTAINER, container);
	add(&set, LABEL_STATE, labeller->with_states ? states[kind] : NULL);
	if (labeller->service_key)
		add(&set, LABEL_SERVICE,
		    strcmp(labeller->service_key, LABEL_COMM) != 0
			    ? value_of(&set, labeller->service_key)
			    : name);
	add(&set, LABEL_SERVICE, unit);
	add(&set, LABEL_SERVICE, is_kernel_thread ? "kernel" : program_of(known, name));

	struct frame_source frame = { .kind = FRAME_PROCESS, .function = name };

	return (struct process_labels){
		.frame = profile_add_frame(set.profile, &frame),
		.set = profile_add_labels(set.profile, set.labels, set.count),
	};
}

struct process_labels labeller_find(struct labeller *labeller, const struct process *process,
				    const struct sample *sample)
{
	struct labelled_process *known = find_known(labeller, process);
	const char *runtime = runtime_of(process);

	if (known->generation != labeller->generation || known->runtime != runtime ||
	    known->cgroup_id != sample->cgroup ||
	    strncmp(known->name, sample->process_name, sizeof(known->name)) != 0) {
		known->generation = labeller->generation;
		known->runtime = runtime;
		memcpy(known->name, sample->process_name, sizeof(known->name));
		refresh_cgroup(known, process, sample->cgroup);
		labeller_meet(labeller, process);
		memset(known->labels, 0, sizeof(known->labels));
	}
	if (!known->labels[sample->kind].set)
		known->labels[sample->kind] =
			make_labels(labeller, known, process->proc.is_kernel_thread, sample->kind);
	return known->labels[sample->kind];
}

void labeller_forget(struct labeller *labeller, const struct process *process)
{
	AUTO_FREE struct labelled_process *known = idmap_get(&labeller->by_serial, process->serial);

	if (!known)
		return;
	free(known->cgroup);
	free(known->app);
	free(known->program);
	idmap_remove(&labeller->by_serial, process->serial);
}

void labeller_deinit(struct labeller *labeller)
{
	idmap_deinit(&labeller->by_serial);
}
