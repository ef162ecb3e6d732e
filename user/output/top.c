/* A table of functions: those with the most samples of their own first, or the biggest changes. */
#include <inttypes.h>
#include <math.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "output/format.h"
#include "profile/history.h"

#define SHORT_TABLE 20

struct row {
	const char *label;
	const struct box *box;
	uint64_t self;
	uint64_t total;
	uint64_t base_self;
	uint32_t counted; /* one past the last stack in `total`: recursion counts once */
	double change;
};

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (fabs(a->change) != fabs(b->change))
		return COMPARE(fabs(b->change), fabs(a->change));
	if (a->self != b->self)
		return COMPARE(b->self, a->self);
	return a->total != b->total ? COMPARE(b->total, a->total) : strcmp(a->label, b->label);
}

static size_t count_rows(struct row *rows, const struct profile *profile)
{
	size_t count = 0;

	for (uint32_t id = 0; id < profile_stack_count(profile); id++) {
		struct stack stack = profile_stack(profile, id);
		struct row *leaf = &rows[stack_box(profile, &stack, stack.depth - 1)];

		leaf->self += stack.samples;
		leaf->base_self += stack.base_samples;
		for (size_t i = 0; i < stack.depth; i++) {
			struct row *row = &rows[stack_box(profile, &stack, i)];

			row->total += row->counted == id + 1 ? 0 : stack.samples;
			row->counted = id + 1;
		}
	}
	for (uint32_t id = 0; id < intern_count(&profile->boxes); id++) {
		struct row row = rows[id];

		row.label = profile_box_label(profile, id);
		row.box = profile_box(profile, id);
		if (profile->base_samples)
			row.change = profile_change(profile, row.self, row.base_self);
		if (frame_kind_is_code(row.box->kind) &&
		    (profile->base_samples ? row.self || row.base_self : row.total))
			rows[count++] = row;
	}
	return count;
}

static void write_change(FILE *out, const struct profile *profile, const struct row *row)
{
	fprintf(out, "%+6.2f%% %6.2f%% %6.2f%%  %-6s  %s\n", row->change,
		percent(row->base_self, profile->base_samples),
		percent(row->self, profile->samples), frame_kind_name(row->box->kind), row->label);
}

static void write_row(FILE *out, const struct profile *profile, const struct row *row)
{
	bool is_jit = row->box->kind == FRAME_JIT;
	uint64_t compilations = is_jit ? history_compilations(profile, row->box->function) : 0;
	char tiers[256] = "";

	if (is_jit)
		history_describe_tiers(profile, row->box->function, tiers, sizeof(tiers));
	fprintf(out, "%6.2f%% %6.2f%% %8" PRIu64 "  %-6s  %s", percent(row->self, profile->samples),
		percent(row->total, profile->samples), row->self, frame_kind_name(row->box->kind),
		row->label);
	if (compilations)
		fprintf(out, "  {%s%scompiled %" PRIu64 "x}", tiers, *tiers ? "; " : "",
			compilations);
	else if (*tiers)
		fprintf(out, "  {%s}", tiers);
	putc('\n', out);
}

static void write_top(FILE *out, const struct profile *profile)
{
	AUTO_FREE struct row *rows = alloc_zeroed(intern_count(&profile->boxes), sizeof(*rows));
	size_t count = count_rows(rows, profile);
	size_t shown =
		profile->base_samples || isatty(fileno(out)) ? MIN(count, SHORT_TABLE) : count;

	qsort(rows, count, sizeof(*rows), compare_rows);
	if (profile->base_samples)
		fprintf(out, "%7s %7s %7s  %-6s  %s\n", "CHANGE", "BASE", "NOW", "KIND",
			"FUNCTION");
	else
		fprintf(out, "%7s %7s %8s  %-6s  %s\n", "SELF", "TOTAL", "SAMPLES", "KIND",
			"FUNCTION");
	for (size_t i = 0; i < shown; i++)
		(profile->base_samples ? write_change : write_row)(out, profile, &rows[i]);
	if (shown < count)
		fprintf(out, "(and %zu more)\n", count - shown);
}

const struct format format_top = {
	"top", { NULL }, write_top, FORMAT_USES_HISTORY | FORMAT_COMPARES
};
