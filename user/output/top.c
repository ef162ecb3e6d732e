/*
 * A table of functions, those with the most samples first; or the changes from a base, or the
 * callers of some functions. A terminal gets the language's functions alone, where there are any.
 */
#include <inttypes.h>

#include "base/cleanup.h"
#include "output/callers.h"
#include "output/changes.h"
#include "output/count_column.h"
#include "output/format.h"
#include "view/totals.h"
#include "view/view.h"

#define SHORT_TABLE 20
#define LEAST_STRIPPED_PERCENT 0.5

static int compare_rows(const void *left, const void *right, void *by_total)
{
	const struct function_totals *a = left, *b = right;

	if (a->self != b->self && (!*(const bool *)by_total || a->total == b->total))
		return COMPARE(b->self, a->self);
	return a->total != b->total ? COMPARE(b->total, a->total)
				    : strcmp(a->box->label, b->box->label);
}

static void write_remarks(FILE *out, const struct profile *profile,
			  const struct function_totals *row)
{
	char tiers[256];

	if (row->waiting)
		fprintf(out, "  {waiting %.0f%%}", percent(row->waiting, row->total));
	if (row->box->kind != FRAME_JIT)
		return;

	uint64_t compilations =
		history_compilations(profile->history, &profile->names, row->box->function);

	history_describe_tiers(profile->history, &profile->names, row->box->function, tiers,
			       sizeof(tiers));
	if (compilations)
		fprintf(out, "  {%s%scompiled %" PRIu64 "x}", tiers, *tiers ? "; " : "",
			compilations);
	else if (*tiers)
		fprintf(out, "  {%s}", tiers);
}

static void write_row(FILE *out, const struct profile *profile, const struct totals *totals,
		      const struct count_column *column, const struct function_totals *row)
{
	fprintf(out, "%6.2f%% %6.2f%% ", percent(row->self, profile->samples),
		percent(row->total, profile->samples));
	if (totals->is_by_language)
		fprintf(out, "%6.2f%% ", percent(row->native, profile->samples));
	count_column_write(out, column, row->self);
	fprintf(out, "  %-6s  %s", frame_kind_name(row->box->kind), row->box->label);
	write_remarks(out, profile, row);
	putc('\n', out);
}

static void write_work(FILE *out, const char *what, uint64_t samples, uint64_t all, bool is_hidden)
{
	if (samples)
		fprintf(out, "%s %s%.1f%%, ", what, is_hidden ? "at least " : "",
			percent(samples, all));
	else
		fprintf(out, "%s %s, ", what, is_hidden ? "unknown" : "not seen");
}

static void write_footer(FILE *out, const struct profile *profile, const struct totals *totals)
{
	double stripped = percent(totals->in_stripped, profile->samples);
	bool is_hidden = stripped >= LEAST_STRIPPED_PERCENT;

	fprintf(out,
		"NATIVE is the part of SELF that was in native code, the runtime or the kernel.\n"
		"Of all %s: ",
		quantity_noun(&profile->quantity));
	write_work(out, "garbage collection", totals->collecting, profile->samples, is_hidden);
	write_work(out, "compilation", totals->compiling, profile->samples, is_hidden);
	fprintf(out, "kernel %.1f%%, outside the language %.1f%%\n",
		percent(totals->in_kernel, profile->samples),
		percent(totals->outside, profile->samples));
	if (is_hidden)
		fprintf(out, "Cannot tell what %.1f%% were doing: %s is stripped.\n", stripped,
			totals->stripped->label);
}

static void write_functions(FILE *out, const struct profile *profile, struct totals *totals,
			    size_t most)
{
	bool by_total = profile->view && profile->view->order == ORDER_BY_TOTAL;
	size_t count = totals->functions.count, shown = MIN(count, most);
	struct count_column column = count_column_make(profile);

	qsort_r(totals->functions.items, count, sizeof(*totals->functions.items), compare_rows,
		&by_total);
	for (size_t i = 0; i < shown; i++)
		count_column_fit(&column, totals->functions.items[i].self);
	fprintf(out, "%7s %7s %s%*s  %-6s  %s\n", "SELF", "TOTAL",
		totals->is_by_language ? " NATIVE " : "", column.width, column.heading, "KIND",
		"FUNCTION");
	for (size_t i = 0; i < shown; i++)
		write_row(out, profile, totals, &column, &totals->functions.items[i]);
	if (shown < count)
		fprintf(out, "(and %zu more)\n", count - shown);
	if (totals->is_by_language)
		write_footer(out, profile, totals);
}

static void write_table(FILE *out, const struct profile *profile, bool is_terminal)
{
	const struct view *view = profile->view ? profile->view : &(struct view){ 0 };
	size_t most = is_terminal ? SHORT_TABLE : SIZE_MAX;
	CLEANUP(boxes_deinit) struct boxes boxes;
	CLEANUP(totals_deinit) struct totals totals;

	boxes_init(&boxes, profile);
	totals_init(&totals, profile, &boxes,
		    is_terminal && !view->callers && !view->hides_native && !view->shows_native);
	if (view->callers)
		callers_write(out, profile, &boxes, &totals, most);
	else if (profile->base_samples && (is_terminal || view_is_asked_for(view)))
		changes_write(out, profile, &totals, most);
	else if (profile->base_samples)
		changes_write_shares(out, profile, &totals, SHORT_TABLE);
	else
		write_functions(out, profile, &totals, most);
}

static void write_top(FILE *out, const struct profile *profile)
{
	write_table(out, profile, false);
}

static void write_short_top(FILE *out, const struct profile *profile)
{
	write_table(out, profile, true);
}

const struct format format_top = {
	.name = "top",
	.write = write_top,
	.write_briefly = write_short_top,
	.flags = FORMAT_USES_HISTORY | FORMAT_COMPARES,
};
