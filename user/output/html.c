/* The interactive flame graph: a page, its scripts, and the profile as JSON. See viewer/data.js. */
#include <inttypes.h>

#include "base/embed.h"
#include "output/escape.h"
#include "output/format.h"
#include "output/listing.h"
#include "profile/history.h"
#include "profile/tree.h"

/* Longer code is abridged, to keep the page small. */
#define LONG_CODE 1024
#define LONG_CHOSEN_CODE 16384

EMBED(viewer_page, "user/output/viewer/page.html");
EMBED(viewer_style, "user/output/viewer/style.css");
EMBED(viewer_data, "user/output/viewer/data.js");
EMBED(viewer_graph, "user/output/viewer/graph.js");
EMBED(viewer_panels, "user/output/viewer/panels.js");
EMBED(viewer_main, "user/output/viewer/main.js");

static void write_boxes(FILE *out, const struct profile *profile)
{
	fputs("\"boxes\":[", out);
	for (uint32_t id = 0; id < intern_count(&profile->boxes); id++) {
		const struct box *box = profile_box(profile, id);
		char tiers[256];

		fputs(id ? ",\n[" : "\n[", out);
		escape_json(out, profile_box_label(profile, id));
		fprintf(out, ",\"%s\"", frame_kind_name(box->kind));
		if (box->kind == FRAME_JIT) {
			history_describe_tiers(profile, box->function, tiers, sizeof(tiers));
			fprintf(out, ",%u,%" PRIu64 ",", box->function,
				history_compilations(profile, box->function));
			escape_json(out, tiers);
		}
		putc(']', out);
	}
	fputs("],\n", out);
}

static void write_tree(FILE *out, const struct profile *profile)
{
	struct tree tree;

	tree_init(&tree, profile);
	fputs("\"stacks\":[", out);
	for (size_t i = 0; i < tree.nodes.count; i++) {
		const struct tree_node *node = &tree.nodes.items[i];

		fprintf(out, "%s%u,%u,%" PRIu64 ",%" PRIu64, i ? "," : "", node->depth, node->box,
			node->self, node->base_self);
	}
	fputs("],\n", out);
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

static void write_versions(FILE *out, const struct profile *profile)
{
	char description[512];

	fputs("\"versions\":[", out);
	for (size_t i = 0; profile->versions && i < profile->versions->all.count; i++) {
		const struct version *version = profile->versions->all.items[i];

		listing_describe(profile, version, description, sizeof(description));
		fprintf(out,
			"%s{\"function\":%u,\"address\":%" PRIu64 ",\"samples\":%" PRIu64
			",\"title\":",
			i ? ",\n" : "\n", version->function, version->address,
			version->self + version->in_calls);
		escape_json(out, description);
		fputs(",\"rows\":[", out);
		listing_visit(profile, version,
			      version->size > (version->is_chosen ? LONG_CHOSEN_CODE : LONG_CODE),
			      write_row, &(struct row_writer){ out });
		fputs("]}", out);
	}
	fputs("]", out);
}

static void write_html(FILE *out, const struct profile *profile)
{
	char summary[256];

	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<meta "
		"charset=\"utf-8\">\n<style>\n%s</style>\n%s",
		viewer_style, viewer_page);
	fputs("<script type=\"application/json\" id=\"profile\">{\"subject\":", out);
	escape_json(out, profile_name(profile, profile->subject));
	profile_describe(profile, summary, sizeof(summary));
	fprintf(out, ",\"summary\":\"%s\",\"started\":%" PRIu64 ",\n", summary,
		profile->started / 1000000);
	write_boxes(out, profile);
	write_tree(out, profile);
	write_versions(out, profile);
	fprintf(out, "}</script>\n<script>\n%s%s%s%s</script>\n</html>\n", viewer_data,
		viewer_graph, viewer_panels, viewer_main);
}

const struct format format_html = { "html",
				    { ".html", ".htm" },
				    write_html,
				    FORMAT_USES_HISTORY | FORMAT_USES_VERSIONS | FORMAT_COMPARES };
