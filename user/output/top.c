/* A table of functions, those with the most samples of their own first. */
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "output/format.h"

#define TERMINAL_ROWS 20

struct row {
	const char *name;
	enum frame_kind kind;
	uint64_t self;
	uint64_t total;
	uint32_t counted; /* one past the last stack in `total`: recursion counts once */
};

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (a->self != b->self)
		return COMPARE(b->self, a->self);
	return a->total != b->total ? COMPARE(b->total, a->total) : strcmp(a->name, b->name);
}

static size_t count_rows(struct row *rows, const struct profile *profile)
{
	size_t count = 0;

	for (uint32_t id = 0; id < profile_stack_count(profile); id++) {
		struct stack stack = profile_stack(profile, id);

		rows[stack.frames[stack.depth - 1]].self += stack.samples;
		for (size_t i = 0; i < stack.depth; i++) {
			struct row *row = &rows[stack.frames[i]];

			row->total += row->counted == id + 1 ? 0 : stack.samples;
			row->counted = id + 1;
		}
	}
	for (uint32_t id = 0; id < profile_frame_count(profile); id++) {
		rows[id].name = profile_frame_name(profile, id);
		rows[id].kind = profile_frame(profile, id)->kind;
		if (rows[id].total && frame_is_code(profile_frame(profile, id)))
			rows[count++] = rows[id];
	}
	return count;
}

static void write_top(FILE *out, const struct profile *profile)
{
	AUTO_FREE struct row *rows = alloc_zeroed(profile_frame_count(profile), sizeof(*rows));
	size_t count = count_rows(rows, profile);
	size_t shown = isatty(fileno(out)) ? MIN(count, TERMINAL_ROWS) : count;

	qsort(rows, count, sizeof(*rows), compare_rows);
	fprintf(out, "%7s %7s %8s  %-6s  %s\n", "SELF", "TOTAL", "SAMPLES", "KIND", "FUNCTION");
	for (const struct row *row = rows; row < rows + shown; row++)
		fprintf(out, "%6.2f%% %6.2f%% %8" PRIu64 "  %-6s  %s\n",
			percent(row->self, profile->samples), percent(row->total, profile->samples),
			row->self, frame_kind_name(row->kind), row->name);
	if (shown < count)
		fprintf(out, "(and %zu more)\n", count - shown);
}

const struct format format_top = { "top", { NULL }, write_top };
