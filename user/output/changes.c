#include "output/changes.h"

#include <math.h>

#include "view/difference.h"
#include "view/view.h"

struct order {
	const struct profile *profile;
	struct scale scale;
};

static double size_of(const struct order *order, uint64_t samples, uint64_t base_samples)
{
	struct difference difference = difference_of(&order->scale, samples, base_samples);

	return difference.is_significant ? fabs(difference.now - difference.base) : 0;
}

static int compare_changes(const void *left, const void *right, void *context)
{
	const struct function_totals *a = left, *b = right;
	const struct order *order = context;
	const struct view *view = order->profile->view;
	int by_self = COMPARE(size_of(order, b->self, b->base_self),
			      size_of(order, a->self, a->base_self));
	int by_total = COMPARE(size_of(order, b->total, b->base_total),
			       size_of(order, a->total, a->base_total));

	if (by_self && !(by_total && view && view->order == ORDER_BY_TOTAL))
		return by_self;
	return by_total ? by_total : strcmp(a->box->label, b->box->label);
}

static void write_difference(FILE *out, const struct scale *scale, struct difference difference)
{
	char base[DIFFERENCE_TEXT_SIZE], now[DIFFERENCE_TEXT_SIZE],
		change[DIFFERENCE_TEXT_SIZE] = "~";

	scale_format(scale, difference.base, base);
	scale_format(scale, difference.now, now);
	if (difference.is_significant && difference.base)
		snprintf(change, sizeof(change), "%+.0f%%",
			 100 * (difference.now / difference.base - 1));
	else if (difference.is_significant)
		snprintf(change, sizeof(change), "new");
	fprintf(out, "%12s %12s %7s ", base, now, change);
}

void changes_write(FILE *out, const struct profile *profile, struct totals *totals, size_t most)
{
	struct order order = { .profile = profile, .scale = scale_of(profile) };
	struct function_totals *rows = totals->functions.items;
	bool is_noise_known = quantity_is_whole_samples(&profile->quantity);
	size_t changed = 0;

	qsort_r(rows, totals->functions.count, sizeof(*rows), compare_changes, &order);
	while (changed < totals->functions.count &&
	       (size_of(&order, rows[changed].self, rows[changed].base_self) ||
		size_of(&order, rows[changed].total, rows[changed].base_total)))
		changed++;
	if (!changed) {
		fprintf(out, "No function has changed by more than %s.\n",
			is_noise_known ? "sampling noise" : "5%");
		return;
	}
	fprintf(out, "%12s %12s %7s %12s %12s %7s  %s\n", "SELF BASE", "NOW", "CHANGE",
		"TOTAL BASE", "NOW", "CHANGE", "FUNCTION");
	for (size_t i = 0; i < MIN(changed, most); i++) {
		write_difference(out, &order.scale,
				 difference_of(&order.scale, rows[i].self, rows[i].base_self));
		write_difference(out, &order.scale,
				 difference_of(&order.scale, rows[i].total, rows[i].base_total));
		fprintf(out, " %s\n", rows[i].box->label);
	}
	if (changed > most)
		fprintf(out, "(and %zu more)\n", changed - most);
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

	if (x != y)
		return COMPARE(y, x);
	if (a->self != b->self)
		return COMPARE(b->self, a->self);
	return a->total != b->total ? COMPARE(b->total, a->total)
				    : strcmp(a->box->label, b->box->label);
}

void changes_write_shares(FILE *out, const struct profile *profile, struct totals *totals,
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
	if (count > most)
		fprintf(out, "(and %zu more)\n", count - most);
}
