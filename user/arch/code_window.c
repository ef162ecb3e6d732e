#include "arch/code_window.h"

void code_window_init(struct code_window *window, struct cfi_code *code, unsigned reads)
{
	window->code = code;
	window->reads_left = reads;
	window->address = window->size = 0;
}

static bool step_within(const struct code_window *window, struct path *path, struct path_step *step)
{
	struct cursor code = cursor_over(window->bytes, window->size);

	if (!cursor_take(&code, path->at - window->address) || !path_step(path, code, step))
		return false;
	path->may_have_left = step->flow == PATH_CALLS;
	return true;
}

struct path_step code_window_step(struct code_window *window, struct path *path)
{
	struct path_step step = { .flow = PATH_STOPS };

	if (step_within(window, path, &step))
		return step;
	/* A short read ends with its function, and a call that does so does not return. */
	if (!window->reads_left || (path->may_have_left && window->size < CODE_WINDOW_SIZE &&
				    path->at == window->address + window->size))
		return step;
	window->reads_left--;
	window->address = path->at;
	window->size = window->code->read(window->code, path->at, window->bytes, CODE_WINDOW_SIZE);
	step_within(window, path, &step);
	return step;
}
