/*
 * The .cpuprofile of Chrome's and VS Code's viewers: a call tree, and a series of its nodes.
 *
 * The format has one thread, so ours follow one another, the busiest first. A run of samples is one
 * entry, which lasts until the next. Between a thread's runs it is "(idle)".
 */
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/nanoseconds.h"
#include "output/escape.h"
#include "output/format.h"
#include "profile/thread_order.h"
#include "profile/tree.h"

#define ROOT_ID 1
#define IDLE_ID 2
#define FIRST_ID 3
#define MICROSECOND 1000

struct entry {
	size_t node;
	uint64_t length;
};

struct series {
	ARRAY(struct entry) entries;
	uint64_t length;
};

static void add_entry(struct series *series, size_t node, uint64_t length)
{
	*array_add(&series->entries) = (struct entry){ .node = node, .length = length };
	series->length += length;
}

static void add_thread(struct series *series, const struct ordered_thread *thread,
		       const struct tree *tree, uint64_t period)
{
	uint64_t origin = thread->count ? thread->spans[0].start - series->length : 0;

	for (size_t i = 0; i < thread->count; i++) {
		const struct activity_span *span = &thread->spans[i];

		if (span->start > origin + series->length + period / 2)
			add_entry(series, IDLE_ID, span->start - origin - series->length);
		add_entry(series, FIRST_ID + tree->leaves[span->stack], span->samples * period);
	}
}

static void begin_node(FILE *out, size_t id, const char *name, struct source_position start,
		       uint64_t hits)
{
	fprintf(out, "%s{\"id\":%zu,\"callFrame\":{\"functionName\":", id == ROOT_ID ? "" : ",\n",
		id);
	escape_json(out, name);
	fputs(",\"scriptId\":\"0\",\"url\":", out);
	escape_json(out, start.path ? start.path : "");
	/* The format counts from 0, and has -1 for unknown. */
	fprintf(out,
		",\"lineNumber\":%" PRId64 ",\"columnNumber\":%" PRId64 "},\"hitCount\":%" PRIu64
		",\"children\":[",
		(int64_t)start.line - 1, (int64_t)start.column - 1, hits);
}

/* Lists the nodes of one depth from `first` on, up to one that is nearer to the root. */
static void end_node(FILE *out, const struct tree *tree, size_t first, uint32_t depth,
		     bool has_some)
{
	for (size_t i = first; i < tree->nodes.count && tree->nodes.items[i].depth == depth;
	     i += 1 + tree->nodes.items[i].descendants)
		fprintf(out, has_some || i > first ? ",%zu" : "%zu", FIRST_ID + i);
	fputs("]}", out);
}

static void write_nodes(FILE *out, const struct profile *profile, const struct boxes *boxes,
			const struct tree *tree)
{
	begin_node(out, ROOT_ID, "(root)", (struct source_position){ 0 }, 0);
	fprintf(out, "%d", IDLE_ID);
	end_node(out, tree, 0, 0, true);
	begin_node(out, IDLE_ID, "(idle)", (struct source_position){ 0 }, 0);
	fputs("]}", out);
	for (size_t i = 0; i < tree->nodes.count; i++) {
		const struct tree_node *node = &tree->nodes.items[i];
		const struct box *box = &boxes->all.items[node->box];

		begin_node(out, FIRST_ID + i, box->label,
			   profile_function(profile, box->function).start, node->self);
		end_node(out, tree, i + 1, node->depth + 1, false);
	}
}

static void write_series(FILE *out, const struct series *series, uint64_t start)
{
	uint64_t time = 0, written = 0;

	fprintf(out, "\"startTime\":%" PRIu64 ",\"endTime\":%" PRIu64 ",\n\"samples\":[",
		start / MICROSECOND, start / MICROSECOND + series->length / MICROSECOND);
	for (size_t i = 0; i < series->entries.count; i++)
		fprintf(out, i ? ",%zu" : "%zu", series->entries.items[i].node);
	fputs("],\n\"timeDeltas\":[", out);
	for (size_t i = 0; i < series->entries.count; i++) {
		fprintf(out, "%s%" PRIu64, i ? "," : "", time / MICROSECOND - written);
		written = time / MICROSECOND;
		time += series->entries.items[i].length;
	}
	fputs("]", out);
}

static uint64_t length_of_count(const struct profile *profile)
{
	if (profile->period)
		return profile->period;
	/* Folded stacks do not say how long a sample is. */
	if (quantity_is_whole_samples(&profile->quantity))
		return MILLISECOND;
	log_line("a .cpuprofile can only hold time, so only the proportions in this one are true");
	return profile->quantity.decimals ? 1 : MICROSECOND;
}

static void write_cpuprofile(FILE *out, const struct profile *profile)
{
	uint64_t period = length_of_count(profile);
	CLEANUP(thread_order_deinit) struct thread_order order;
	CLEANUP(boxes_deinit) struct boxes boxes;
	CLEANUP(tree_deinit) struct tree tree;
	struct series series = { 0 };

	boxes_init(&boxes, profile);
	tree_init(&tree, profile, &boxes);
	thread_order_init(&order, profile);
	for (size_t i = 0; i < order.threads.count; i++)
		add_thread(&series, &order.threads.items[i], &tree, period);
	if (!order.threads.count)
		add_thread(&series, &order.all, &tree, period);
	/* Viewers differ on how long the last entry is. */
	add_entry(&series, IDLE_ID, 0);
	fputs("{\"nodes\":[", out);
	write_nodes(out, profile, &boxes, &tree);
	fputs("],\n", out);
	write_series(out, &series, profile->started);
	fputs("}\n", out);
	array_free(&series.entries);
}

const struct format format_cpuprofile = {
	.name = "cpuprofile",
	.extensions = { ".cpuprofile" },
	.write = write_cpuprofile,
	.flags = FORMAT_USES_ORDER | FORMAT_BUILDS_TREE,
};
