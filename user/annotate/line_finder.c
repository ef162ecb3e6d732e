#include "annotate/line_finder.h"

static void *run(void *context)
{
	struct line_finder *finder = context;
	struct elf_line lines[ELF_INLINES_MAX];

	worker_lock(&finder->worker);
	while (!finder->worker.is_stopping) {
		struct line_answer *answer = finder->first_unanswered;

		if (!answer) {
			worker_wait(&finder->worker, UINT64_MAX);
			continue;
		}
		worker_unlock(&finder->worker);
		answer->count = module_find_lines(answer->module, answer->address, lines);
		answer->lines = alloc_copy(lines, answer->count * sizeof(*lines));
		worker_lock(&finder->worker);
		finder->first_unanswered = answer->next;
		worker_wake(&finder->worker);
	}
	worker_unlock(&finder->worker);
	return NULL;
}

bool line_finder_start(struct line_finder *finder, struct error *error)
{
	return worker_start(&finder->worker, run, finder, error);
}

void line_finder_deinit(struct line_finder *finder)
{
	worker_stop(&finder->worker);
	for (struct line_answer *answer; (answer = finder->first);) {
		finder->first = answer->next;
		line_answer_destroy(answer);
	}
}

void line_finder_ask(struct line_finder *finder, struct module *module, uint64_t address,
		     size_t question)
{
	struct line_answer *answer = alloc_one(struct line_answer);

	answer->module = module_acquire(module);
	answer->address = address;
	answer->question = question;
	worker_lock(&finder->worker);
	*(finder->first ? &finder->last->next : &finder->first) = answer;
	finder->last = answer;
	if (!finder->first_unanswered)
		finder->first_unanswered = answer;
	worker_wake(&finder->worker);
	worker_unlock(&finder->worker);
}

struct line_answer *line_finder_take(struct line_finder *finder, uint64_t deadline)
{
	struct line_answer *answer = NULL;

	worker_lock(&finder->worker);
	while (finder->first && finder->first == finder->first_unanswered &&
	       worker_now() < deadline)
		worker_wait(&finder->worker, deadline);
	if (finder->first && finder->first != finder->first_unanswered) {
		answer = finder->first;
		finder->first = answer->next;
	}
	worker_unlock(&finder->worker);
	return answer;
}

void line_answer_destroy(struct line_answer *answer)
{
	module_release(answer->module);
	free(answer->lines);
	free(answer);
}
