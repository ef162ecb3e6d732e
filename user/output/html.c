/* The interactive flame graph: a page, its scripts, and the profile as JSON. See viewer/data.js. */
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/embed.h"
#include "base/nanoseconds.h"
#include "output/escape.h"
#include "output/format.h"
#include "output/listing.h"
#include "profile/tree.h"
#include "view/difference.h"
#include "view/parts.h"
#include "view/wait_kinds.h"

/* Longer code is abridged, to keep the page small. */
#define LONG_CODE 1024
#define LONG_CHOSEN_CODE 16384
/* After this many rows in all, only sampled instructions are listed, unless they are chosen. */
#define MANY_ROWS 16000

#define LANES 24
/* Or three for every two stacks, if that is more. */
#define SPANS 40000
/* Time is cut into at most this many parts. The edges of spans are given to an eighth of one. */
#define GRAINS 1000
#define STEPS (8 * GRAINS)

EMBED(viewer_page, "user/output/viewer/page.html");
EMBED(viewer_style, "user/output/viewer/style.css");
EMBED(viewer_stacks, "user/output/viewer/stacks.js");
EMBED(viewer_data, "user/output/viewer/data.js");
EMBED(viewer_difference, "user/output/viewer/difference.js");
EMBED(viewer_graph, "user/output/viewer/graph.js");
EMBED(viewer_panels, "user/output/viewer/panels.js");
EMBED(viewer_sandwich, "user/output/viewer/sandwich.js");
EMBED(viewer_strip, "user/output/viewer/strip.js");
EMBED(viewer_state, "user/output/viewer/state.js");
EMBED(viewer_main, "user/output/viewer/main.js");

/* Generated code that is the runtime's own is hidden along with native code. */
static void write_routines(FILE *out, const struct profile *profile, const struct boxes *boxes)
{
	AUTO_FREE uint8_t *parts = parts_find(profile, boxes);

	fputs("\"routines\":[", out);
	for (uint32_t id = 0, written = 0; id < boxes->all.count; id++)
		if (boxes->all.items[id].kind == FRAME_JIT && parts[id] != PART_LANGUAGE)
			fprintf(out, written++ ? ",%u" : "%u", id);
	fputs("],\n", out);
}

static void write_scale(FILE *out, const struct profile *profile)
{
	struct scale scale = scale_of(profile);

	if (profile->base_samples)
		fprintf(out, "\"scale\":{\"now\":%.17g,\"base\":%.17g,\"unit\":\"%s\"},\n",
			scale.now, scale.base, scale_unit(&scale));
}

static void write_boxes(FILE *out, const struct profile *profile, const struct boxes *boxes)
{
	fputs("\"boxes\":[", out);
	for (uint32_t id = 0; id < boxes->all.count; id++) {
		const struct box *box = &boxes->all.items[id];

		fputs(id ? ",\n[" : "\n[", out);
		escape_json(out, box->label);
		fprintf(out, ",\"%s\"", frame_kind_name(box->kind));
		if (box->kind == FRAME_JIT) {
			struct history_summary jit =
				history_summarise(profile->history, &profile->names, box->function);

			fprintf(out, ",%u,%" PRIu64 ",", box->function, jit.compilations);
			escape_json(out, jit.tiers);
		}
		putc(']', out);
	}
	fputs("],\n", out);
}

/* A single window, or a stored recording, has every sample spread over the same time. */
static bool tells_times_apart(const struct activity *activity)
{
	for (size_t i = 1; activity && i < activity->spans.count; i++)
		if (activity->spans.items[i].start != activity->spans.items[0].start)
			return true;
	return false;
}

/* Its stacks are nodes of the tree. */
static struct activity *shrink_activity(const struct profile *profile, const struct tree *tree)
{
	struct activity *small = activity_create();
	struct activity_span extent = activity_extent(profile->activity);

	activity_add_all(small, profile->activity, tree->leaves);
	activity_coarsen(small, LANES, MAX(SPANS, profile_stack_count(profile) / 2 * 3),
			 (extent.end - extent.start) / GRAINS);
	return small;
}

static void write_spans(FILE *out, const struct activity *activity, uint32_t lane, uint64_t start,
			uint64_t step)
{
	uint32_t node = 0;

	for (size_t i = 0, written = 0; i < activity->spans.count; i++) {
		const struct activity_span *span = &activity->spans.items[i];
		uint64_t first = (span->start - start) / step;

		if (span->lane != lane)
			continue;
		fprintf(out, "%s%" PRId64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64, written++ ? "," : "",
			(int64_t)span->stack - node, first,
			MAX((span->end - start) / step - first, 1), span->samples);
		node = span->stack;
	}
}

/* When samples were taken; or null, if nothing tells one time from another. See viewer/strip.js. */
static void write_activity(FILE *out, const struct profile *profile, const struct tree *tree)
{
	if (profile->base_samples || !tells_times_apart(profile->activity)) {
		fputs("null", out);
		return;
	}

	struct activity *small = shrink_activity(profile, tree);
	struct activity_span extent = activity_extent(small);
	size_t count;
	AUTO_FREE uint32_t *lanes = activity_rank_lanes(small, &count);

	/* Idle time at either end is part of the picture. */
	if (small->is_recorded) {
		extent.start = MIN(extent.start, profile->started);
		extent.end = MAX(extent.end, profile->started + profile->duration);
	}

	uint64_t step = (extent.end - extent.start) / STEPS + 1;

	fprintf(out, "{\"start\":%" PRIu64 ",\"step\":%.6f,\"steps\":%d,\"lanes\":[",
		(uint64_t)(extent.start / MILLISECOND), (double)step / MILLISECOND, STEPS);
	for (size_t i = 0; i < count; i++) {
		fputs(i ? ",\n{\"name\":" : "\n{\"name\":", out);
		escape_json(out, activity_lane_name(small, lanes[i]));
		fputs(",\"spans\":[", out);
		write_spans(out, small, lanes[i], extent.start, step);
		fputs("]}", out);
	}
	fputs("]}", out);
	activity_destroy(small);
}

/* The labels of waiting stacks, which the tree does not tell apart. See viewer/data.js. */
static void write_waits(FILE *out, const struct profile *profile, const struct tree *tree)
{
	CLEANUP(intern_deinit) struct intern causes = { 0 };

	fputs("\"waits\":[", out);
	for (uint32_t id = 0, written = 0; id < profile_stack_count(profile); id++) {
		struct stack stack = profile_stack(profile, id);

		if (!stack.samples || !stack_is_waiting(profile, &stack))
			continue;

		unsigned kind = wait_kind_of(profile, &stack);
		const char *const cause[] = { wait_kind_name(kind),
					      wait_kind_has_holder(kind)
						      ? profile_label(profile, &stack, LABEL_HOLDER)
						      : NULL };

		fprintf(out, "%s%u,%u,%" PRIu64, written++ ? "," : "", tree->leaves[id],
			intern_add(&causes, cause, sizeof(cause)), stack.samples);
	}
	fputs("],\n\"causes\":[", out);
	for (uint32_t id = 0; id < intern_count(&causes); id++) {
		const char *const *cause = intern_data(&causes, id);

		fprintf(out, "%s[\"%s\",", id ? "," : "", cause[0]);
		escape_json(out, cause[1] ?: "");
		putc(']', out);
	}
	fputs("],\n", out);
}

static void write_tree(FILE *out, const struct profile *profile, const struct boxes *boxes)
{
	struct tree tree;

	tree_init(&tree, profile, boxes);
	fputs("\"stacks\":[", out);
	for (size_t first = 0, end = 1; end <= tree.nodes.count; end++) {
		const struct tree_node *nodes = tree.nodes.items, *leaf = &nodes[end - 1];

		if (!leaf->self && !leaf->base_self && leaf->descendants)
			continue;
		fprintf(out, "%s[%u,%" PRIu64 ",%" PRIu64, first ? "," : "", nodes[first].depth,
			leaf->self, leaf->base_self);
		for (; first < end; first++)
			fprintf(out, ",%u", nodes[first].box);
		putc(']', out);
	}
	fputs("],\n\"activity\":", out);
	write_activity(out, profile, &tree);
	fputs(",\n", out);
	write_waits(out, profile, &tree);
	tree_deinit(&tree);
}

struct row_writer {
	FILE *out;
	size_t rows;
};

static void write_row(const struct listing_row *row, void *context)
{
	struct row_writer *writer = context;

	fprintf(writer->out, "%s[%d,%" PRIu64 ",%" PRIu64 ",", writer->rows++ ? "," : "",
		row->is_source ? -1 : (int)row->offset, row->self, row->in_calls);
	escape_json(writer->out, row->text);
	putc(',', writer->out);
	escape_json(writer->out, row->remark);
	putc(']', writer->out);
}

static enum listing_extent extent_of(const struct version *version, size_t earlier_rows)
{
	if (!version->is_chosen && earlier_rows > MANY_ROWS)
		return LISTING_SAMPLED;
	return version->size > (version->is_chosen ? LONG_CHOSEN_CODE : LONG_CODE)
		       ? LISTING_NEAR_SAMPLES
		       : LISTING_WHOLE;
}

static void write_versions(FILE *out, const struct profile *profile, const struct boxes *boxes)
{
	char description[512];
	size_t rows = 0;

	fputs("\"versions\":[", out);
	for (size_t i = 0; profile->versions && i < profile->versions->all.count; i++) {
		const struct version *version = profile->versions->all.items[i];
		struct row_writer writer = { .out = out };

		listing_describe(profile, version, description, sizeof(description));
		fprintf(out,
			"%s{\"function\":%u,\"address\":%" PRIu64 ",\"samples\":%" PRIu64
			",\"title\":",
			i ? ",\n" : "\n", version->function, version->address,
			version->self + version->in_calls);
		escape_json(out, description);
		fputs(",\"rows\":[", out);
		listing_visit(&boxes->names, version, extent_of(version, rows), write_row, &writer);
		rows += writer.rows;
		fputs("]}", out);
	}
	fputs("]", out);
}

static void write_html(FILE *out, const struct profile *profile)
{
	const char *const scripts[] = { viewer_stacks, viewer_data,   viewer_difference,
					viewer_graph,  viewer_panels, viewer_sandwich,
					viewer_strip,  viewer_state,  viewer_main };
	CLEANUP(boxes_deinit) struct boxes boxes;
	char summary[256];

	boxes_init(&boxes, profile);
	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<meta "
		"charset=\"utf-8\">\n<style>\n%s</style>\n%s",
		viewer_style, viewer_page);
	fputs("<script type=\"application/json\" id=\"profile\">{\"subject\":", out);
	escape_json(out, profile_name(profile, profile->subject));
	profile_describe(profile, summary, sizeof(summary));
	fprintf(out, ",\"summary\":\"%s\",\"started\":%" PRIu64 ",\n", summary,
		profile->started / 1000000);
	fprintf(out, "\"noun\":\"%s\",\"decimals\":%u,\n", quantity_noun(&profile->quantity),
		profile->quantity.decimals);
	write_boxes(out, profile, &boxes);
	write_routines(out, profile, &boxes);
	write_scale(out, profile);
	write_tree(out, profile, &boxes);
	write_versions(out, profile, &boxes);
	fputs("}</script>\n<script>\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(scripts); i++)
		fputs(scripts[i], out);
	fputs("</script>\n</html>\n", out);
}

const struct format format_html = {
	.name = "html",
	.extensions = { ".html", ".htm" },
	.write = write_html,
	.flags = FORMAT_USES_HISTORY | FORMAT_USES_VERSIONS | FORMAT_USES_TIMES | FORMAT_COMPARES |
		 FORMAT_BUILDS_TREE,
};
