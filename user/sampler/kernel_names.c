#include "sampler/kernel_names.h"

#include <bpf/bpf.h>

#include "base/macros.h"
#include "base/text.h"
#include "sampler/sample.h"

#include "sampler.skel.h"

#define MAX_ANSWER_BYTES (4 * MIB)

struct kernel_answer {
	const char *text;
	uint64_t asked; /* a time just before the kernel gave it */
};

void kernel_names_init(struct kernel_names *names, const struct sampler_bpf *bpf,
		       void (*catch_up)(struct kernel_names *names))
{
	const struct bpf_program *watcher = bpf->progs.note_module_change;

	*names = (struct kernel_names){
		.bpf = bpf,
		.module_links = { bpf_program__attach_raw_tracepoint(watcher, "module_load"),
				  bpf_program__attach_raw_tracepoint(watcher, "module_free") },
		.catch_up = catch_up,
	};
	clock_init(&names->clock);
}

static void forget_answers(struct kernel_names *names)
{
	idmap_deinit(&names->by_address);
	arena_deinit(&names->answers);
}

void kernel_names_deinit(struct kernel_names *names)
{
	for (size_t i = 0; i < ARRAY_SIZE(names->module_links); i++)
		bpf_link__destroy(names->module_links[i]);
	forget_answers(names);
}

void kernel_names_take_changes(struct kernel_names *names, struct perf_batch *batch)
{
	uint64_t modules = __atomic_load_n(&names->bpf->bss->modules_changed, __ATOMIC_RELAXED);

	names->anywhere = MAX(names->anywhere, modules);
	for (EACH_VALUE(change, &batch->kernel_changes)) {
		struct kernel_change *oldest =
			&names->changes[names->change_count++ % KERNEL_CHANGES];

		names->anywhere = MAX(names->anywhere, oldest->time);
		*oldest = change;
		/* A loss is dated from before its buffer was read, and we may have been stopped
		 * since. */
		if (change.size == UINT64_MAX)
			oldest->time = clock_now(&names->clock);
	}
	batch->kernel_changes.count = 0;
}

static uint64_t last_change(const struct kernel_names *names, uint64_t address)
{
	uint64_t last = names->anywhere;

	for (size_t i = 0; i < MIN(names->change_count, KERNEL_CHANGES); i++)
		if (address - names->changes[i].address < names->changes[i].size)
			last = MAX(last, names->changes[i].time);
	return last;
}

static struct kernel_name ask(const struct sampler_bpf *bpf, uint64_t address)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof(address));
	char *text = bpf->bss->kernel_name;

	if (bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.name_kernel_address), &run) ||
	    run.retval || text_after(text, "0x"))
		return (struct kernel_name){ 0 };

	/* Its module follows, unless it is a BPF program or the kernel's own. */
	char *module = strchrnul(text, ' ');
	bool is_lasting = !*module && !text_after(text, "bpf_");

	*module = '\0';
	return (struct kernel_name){ text, is_lasting };
}

static const struct kernel_answer *add_answer(struct kernel_names *names, uint64_t address,
					      struct kernel_answer answer)
{
	if (names->answers.bytes > MAX_ANSWER_BYTES)
		forget_answers(names);
	answer.text = arena_string(&names->answers, answer.text);

	struct kernel_answer *copy = arena_copy(&names->answers, &answer, sizeof(answer));

	idmap_set(&names->by_address, address, copy);
	return copy;
}

struct kernel_name kernel_names_find(struct kernel_names *names, uint64_t address, uint64_t time)
{
	const struct kernel_answer *answer = idmap_get(&names->by_address, address);
	uint64_t changed = last_change(names, address);

	if (!answer || changed >= answer->asked) {
		uint64_t asked = clock_now(&names->clock);
		struct kernel_name name = ask(names->bpf, address);

		if (name.is_lasting)
			return name;
		answer = add_answer(names, address, (struct kernel_answer){ name.text, asked });
		/* The code may have been replaced since records were last read. */
		names->catch_up(names);
		changed = last_change(names, address);
	}
	return (struct kernel_name){ changed < MIN(time, answer->asked) ? answer->text : NULL };
}
