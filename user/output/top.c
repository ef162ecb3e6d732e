/*
 * "top": the functions with the most samples first; or the changes from a base, or the callers of
 * some functions. A terminal gets the language's functions alone, where there are any.
 */
#include <inttypes.h>
#include <math.h>

#include "base/cleanup.h"
#include "output/count_column.h"
#include "output/format.h"
#include "view/difference.h"
#include "view/totals.h"
#include "view/view.h"

#define SHORT_TABLE 20
/* Whose callers are shown. Each takes a pass over the profile. */
#define MOST_FUNCTIONS 100
#define LEAST_STRIPPED_PERCENT 0.5
/* A row shows its main way of waiting, and any others that have this much of its total. */
#define LEAST_WAIT_PERCENT 5

static bool is_by_total(const struct profile *profile)
{
	return profile->view && profile->view->order == ORDER_BY_TOTAL;
}

static int compare_totals(const void *left, const void *right)
{
	const struct function_totals *a = left, *b = right;

	return a->total != b->total ? COMPARE(b->total, a->total)
				    : strcmp(a->box->label, b->box->label);
}

static uint64_t total_unless_idle(const struct function_totals *row)
{
	return row->total - (row->waits ? row->waits[REASON_IDLE].samples : 0);
}

/* Time spent waiting for work only breaks ties. */
static int compare_rows(const void *left, const void *right, void *by_total)
{
	const struct function_totals *a = left, *b = right;
	int by_own = COMPARE(b->self - b->idle, a->self - a->idle) ?: COMPARE(b->self, a->self);
	int by_all = COMPARE(total_unless_idle(b), total_unless_idle(a));

	return (*(const bool *)by_total ? by_all ?: by_own : by_own ?: by_all) ?: compare_totals(a, b);
}

static void write_rest(FILE *out, size_t count, size_t most)
{
	if (count > most)
		fprintf(out, "(and %zu more)\n", count - most);
}

static int compare_waits(const void *left, const void *right, void *context)
{
	const struct wait_total *waits = context;
	unsigned a = *(const unsigned *)left, b = *(const unsigned *)right;

	return COMPARE(waits[b].samples, waits[a].samples) ?: COMPARE(a, b);
}

/* output/viewer/panels.js agrees. */
static void write_waits(FILE *out, const struct function_totals *row)
{
	unsigned kinds[WAIT_KINDS];

	for (unsigned kind = 0; kind < WAIT_KINDS; kind++)
		kinds[kind] = kind;
	qsort_r(kinds, WAIT_KINDS, sizeof(*kinds), compare_waits, row->waits);
	for (size_t i = 0; i < WAIT_KINDS; i++) {
		const struct wait_total *wait = &row->waits[kinds[i]];
		double share = percent(wait->samples, row->total);

		if (i && share < LEAST_WAIT_PERCENT)
			break;
		fprintf(out, "%s%s %.0f%%", i ? "; " : "  {", wait_kind_name(kinds[i]), share);
		if (wait->holder && 2 * wait->by_holder > wait->samples)
			fprintf(out, ", held in %s", wait->holder);
		else if (wait->holder)
			fprintf(out, ", %.0f%% of it held in %s",
				percent(wait->by_holder, wait->samples), wait->holder);
	}
	putc('}', out);
}

static void write_remarks(FILE *out, const struct profile *profile,
			  const struct function_totals *row)
{
	if (row->waits && row->total)
		write_waits(out, row);
	if (row->box->kind != FRAME_JIT)
		return;

	struct history_summary jit =
		history_summarise(profile->history, &profile->names, row->box->function);

	if (jit.compilations)
		fprintf(out, "  {%s%scompiled %" PRIu64 "x}", jit.tiers, *jit.tiers ? "; " : "",
			jit.compilations);
	else if (*jit.tiers)
		fprintf(out, "  {%s}", jit.tiers);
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
	if (totals->collecting_in_background)
		write_work(out, "background collection", totals->collecting_in_background,
			   profile->samples, false);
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
	bool by_total = is_by_total(profile);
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
	write_rest(out, count, most);
	if (totals->is_by_language)
		write_footer(out, profile, totals);
}

/* With recursion, the caller is that of the outermost call and the callee that of the innermost. */
static void count_neighbours(const struct profile *profile, const struct boxes *boxes, uint32_t box,
			     struct function_totals *callers, struct function_totals *callees)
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
			callers[stack_box(boxes, &stack, first - 1)].total += stack.samples;
		if (last + 1 < stack.depth)
			callees[stack_box(boxes, &stack, last + 1)].total += stack.samples;
	}
}

static void write_neighbours(FILE *out, const struct profile *profile, const struct boxes *boxes,
			     const char *title, struct function_totals *neighbours, size_t most)
{
	struct count_column column = count_column_make(profile);
	size_t count = 0;

	for (size_t box = 0; box < boxes->all.count; box++) {
		neighbours[box].box = &boxes->all.items[box];
		if (neighbours[box].total)
			neighbours[count++] = neighbours[box];
	}
	qsort(neighbours, count, sizeof(*neighbours), compare_totals);
	for (size_t i = 0; i < MIN(count, most); i++)
		count_column_fit(&column, neighbours[i].total);
	for (size_t i = 0; i < MIN(count, most); i++) {
		fprintf(out, "%-9s %6.2f%% ", title,
			percent(neighbours[i].total, profile->samples));
		count_column_write(out, &column, neighbours[i].total);
		fprintf(out, "  %s\n", neighbours[i].box->label);
	}
	write_rest(out, count, most);
}

static void write_callers_of(FILE *out, const struct profile *profile, const struct boxes *boxes,
			     const struct function_totals *function, size_t most)
{
	AUTO_FREE struct function_totals *callers =
		alloc_zeroed(boxes->all.count, sizeof(*callers));
	AUTO_FREE struct function_totals *callees =
		alloc_zeroed(boxes->all.count, sizeof(*callees));

	count_neighbours(profile, boxes, (uint32_t)(function->box - boxes->all.items), callers,
			 callees);
	fprintf(out, "== %s: total %.2f%%, self %.2f%%\n", function->box->label,
		percent(function->total, profile->samples),
		percent(function->self, profile->samples));
	write_neighbours(out, profile, boxes, "called by", callers, most);
	write_neighbours(out, profile, boxes, "calls", callees, most);
}

static void write_callers(FILE *out, const struct profile *profile, const struct boxes *boxes,
			  struct totals *totals, size_t most)
{
	struct function_totals *functions = totals->functions.items;
	size_t count = 0;

	for (size_t i = 0; i < totals->functions.count; i++)
		if (!regexec(profile->view->callers, functions[i].box->label, 0, NULL, 0))
			functions[count++] = functions[i];
	qsort(functions, count, sizeof(*functions), compare_totals);

	size_t shown = MIN(count, MIN(most, MOST_FUNCTIONS));

	for (size_t i = 0; i < shown; i++) {
		fputs(i ? "\n" : "", out);
		write_callers_of(out, profile, boxes, &functions[i], most);
	}
	if (shown < count)
		fprintf(out, "\n(and %zu more functions)\n", count - shown);
	if (!count)
		fputs("No function matches --callers; -f top without it lists the names.\n", out);
}

static double size_of(const struct scale *scale, uint64_t samples, uint64_t base_samples)
{
	return fabs(difference_of(scale, samples, base_samples).change);
}

struct change_order {
	struct scale scale;
	bool by_total;
};

static int compare_changes(const void *left, const void *right, void *context)
{
	const struct function_totals *a = left, *b = right;
	const struct change_order *order = context;
	const struct scale *scale = &order->scale;
	int by_self = COMPARE(size_of(scale, b->self, b->base_self),
			      size_of(scale, a->self, a->base_self));
	int by_total = COMPARE(size_of(scale, b->total, b->base_total),
			       size_of(scale, a->total, a->base_total));

	if (by_self && !(by_total && order->by_total))
		return by_self;
	return by_total ? by_total : strcmp(a->box->label, b->box->label);
}

static void write_difference(FILE *out, const struct scale *scale, uint64_t samples,
			     uint64_t base_samples)
{
	struct difference difference = difference_of(scale, samples, base_samples);
	const char *unit = scale_unit(scale);
	int width = 12 - (int)strlen(unit);

	fprintf(out, "%*.2f%s %*.2f%s ", width, difference.base, unit, width, difference.now, unit);
	if (difference.change && difference.base)
		fprintf(out, "%+6.0f%% ", 100 * (difference.now / difference.base - 1));
	else
		fprintf(out, "%7s ", difference.change ? "new" : "~");
}

/* Own and total time, before and after, for the functions that have changed by more than noise. */
static void write_changes(FILE *out, const struct profile *profile, struct totals *totals,
			  size_t most)
{
	struct change_order order = { scale_of(profile), is_by_total(profile) };
	struct function_totals *rows = totals->functions.items;
	bool is_noise_known = quantity_is_whole_samples(&profile->quantity);
	size_t changed = 0;

	qsort_r(rows, totals->functions.count, sizeof(*rows), compare_changes, &order);
	while (changed < totals->functions.count &&
	       (size_of(&order.scale, rows[changed].self, rows[changed].base_self) ||
		size_of(&order.scale, rows[changed].total, rows[changed].base_total)))
		changed++;
	if (!changed) {
		fprintf(out, "No function has changed by more than %s.\n",
			is_noise_known ? "sampling noise" : "5%");
		return;
	}
	fprintf(out, "%12s %12s %7s %12s %12s %7s  %s\n", "SELF BASE", "NOW", "CHANGE",
		"TOTAL BASE", "NOW", "CHANGE", "FUNCTION");
	for (size_t i = 0; i < MIN(changed, most); i++) {
		write_difference(out, &order.scale, rows[i].self, rows[i].base_self);
		write_difference(out, &order.scale, rows[i].total, rows[i].base_total);
		fprintf(out, " %s\n", rows[i].box->label);
	}
	write_rest(out, changed, most);
	fputs(is_noise_known ? "What is marked ~, or not listed, is within sampling noise.\n"
			     : "These are not counts of samples, so any of the changes may be "
			       "sampling noise.\n",
	      out);
}

static int compare_shares(const void *left, const void *right, void *profile)
{
	const struct function_totals *a = left, *b = right;
	double x = fabs(profile_change(profile, a->self, a->base_self));
	double y = fabs(profile_change(profile, b->self, b->base_self));

	return x != y ? COMPARE(y, x) : compare_rows(a, b, &(bool){ false });
}

/* The biggest changes in functions' own shares, noise or not. Programs read this one. */
static void write_share_changes(FILE *out, const struct profile *profile, struct totals *totals,
				size_t most)
{
	struct function_totals *rows = totals->functions.items;
	size_t count = 0;

	for (size_t i = 0; i < totals->functions.count; i++)
		if (rows[i].self || rows[i].base_self)
			rows[count++] = rows[i];
	qsort_r(rows, count, sizeof(*rows), compare_shares, (void *)profile);
	fprintf(out, "%7s %7s %7s  %-6s  %s\n", "CHANGE", "BASE", "NOW", "KIND", "FUNCTION");
	for (const struct function_totals *row = rows; row < rows + MIN(count, most); row++)
		fprintf(out, "%+6.2f%% %6.2f%% %6.2f%%  %-6s  %s\n",
			profile_change(profile, row->self, row->base_self),
			percent(row->base_self, profile->base_samples),
			percent(row->self, profile->samples), frame_kind_name(row->box->kind),
			row->box->label);
	write_rest(out, count, most);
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
		write_callers(out, profile, &boxes, &totals, most);
	else if (profile->base_samples && (is_terminal || view_is_asked_for(view)))
		write_changes(out, profile, &totals, most);
	else if (profile->base_samples)
		write_share_changes(out, profile, &totals, SHORT_TABLE);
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
