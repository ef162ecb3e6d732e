#include "output/callers.h"

#include "base/cleanup.h"
#include "output/count_column.h"
#include "view/view.h"

/* Each takes a pass over the profile. */
#define MOST_FUNCTIONS 100

struct neighbour {
	const struct box *box;
	uint64_t samples;
};

static int compare_functions(const void *left, const void *right)
{
	const struct function_totals *a = left, *b = right;

	return a->total != b->total ? COMPARE(b->total, a->total)
				    : strcmp(a->box->label, b->box->label);
}

static int compare_neighbours(const void *left, const void *right)
{
	const struct neighbour *a = left, *b = right;

	return a->samples != b->samples ? COMPARE(b->samples, a->samples)
					: strcmp(a->box->label, b->box->label);
}

/* With recursion, the caller is that of the outermost call and the callee that of the innermost. */
static void count_neighbours(const struct profile *profile, const struct boxes *boxes, uint32_t box,
			     struct neighbour *callers, struct neighbour *callees)
{
	for (uint32_t id = 0; id < profile_stack_count(profile); id++) {
		struct stack stack = profile_stack(profile, id);
		size_t first = 0, last = stack.depth - 1;

		while (first < stack.depth && stack_box(boxes, &stack, first) != box)
			first++;
		if (first == stack.depth)
			continue;
		while (stack_box(boxes, &stack, last) != box)
			last--;
		if (first)
			callers[stack_box(boxes, &stack, first - 1)].samples += stack.samples;
		if (last + 1 < stack.depth)
			callees[stack_box(boxes, &stack, last + 1)].samples += stack.samples;
	}
}

static void write_neighbours(FILE *out, const struct profile *profile, const struct boxes *boxes,
			     const char *title, struct neighbour *neighbours, size_t most)
{
	struct count_column column = count_column_make(profile);
	size_t count = 0;

	for (size_t box = 0; box < boxes->all.count; box++)
		if (neighbours[box].samples)
			neighbours[count++] =
				(struct neighbour){ .box = &boxes->all.items[box],
						    .samples = neighbours[box].samples };
	qsort(neighbours, count, sizeof(*neighbours), compare_neighbours);
	for (size_t i = 0; i < MIN(count, most); i++)
		count_column_fit(&column, neighbours[i].samples);
	for (size_t i = 0; i < MIN(count, most); i++) {
		fprintf(out, "%-9s %6.2f%% ", title,
			percent(neighbours[i].samples, profile->samples));
		count_column_write(out, &column, neighbours[i].samples);
		fprintf(out, "  %s\n", neighbours[i].box->label);
	}
	if (count > most)
		fprintf(out, "(and %zu more)\n", count - most);
}

static void write_function(FILE *out, const struct profile *profile, const struct boxes *boxes,
			   const struct function_totals *function, size_t most)
{
	AUTO_FREE struct neighbour *callers = alloc_zeroed(boxes->all.count, sizeof(*callers));
	AUTO_FREE struct neighbour *callees = alloc_zeroed(boxes->all.count, sizeof(*callees));

	count_neighbours(profile, boxes, (uint32_t)(function->box - boxes->all.items), callers,
			 callees);
	fprintf(out, "== %s: total %.2f%%, self %.2f%%\n", function->box->label,
		percent(function->total, profile->samples),
		percent(function->self, profile->samples));
	write_neighbours(out, profile, boxes, "called by", callers, most);
	write_neighbours(out, profile, boxes, "calls", callees, most);
}

void callers_write(FILE *out, const struct profile *profile, const struct boxes *boxes,
		   struct totals *totals, size_t most)
{
	struct function_totals *functions = totals->functions.items;
	size_t count = 0;

	for (size_t i = 0; i < totals->functions.count; i++)
		if (!regexec(profile->view->callers, functions[i].box->label, 0, NULL, 0))
			functions[count++] = functions[i];
	qsort(functions, count, sizeof(*functions), compare_functions);

	size_t shown = MIN(count, MIN(most, MOST_FUNCTIONS));

	for (size_t i = 0; i < shown; i++) {
		fputs(i ? "\n" : "", out);
		write_function(out, profile, boxes, &functions[i], most);
	}
	if (shown < count)
		fprintf(out, "\n(and %zu more functions)\n", count - shown);
	if (!count)
		fputs("No function matches --callers; -f top without it lists the names.\n", out);
}
