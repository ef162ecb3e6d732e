/* A flame graph in one SVG file. It reads without its script, which adds zoom and search. */
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/embed.h"
#include "base/macros.h"
#include "base/text.h"
#include "output/escape.h"
#include "output/format.h"
#include "profile/tree.h"
#include "view/difference.h"

EMBED(svg_script, "user/output/svg.js");

/* svg.js lays boxes out again with these, which it gets as attributes. */
#define WIDTH 1200
#define MARGIN 10
#define CHARACTER_WIDTH 7.23
#define ROW 17
#define HEADER 76
#define FOOTER 34
/* Boxes below one part in this many are left out, and more until the rest fit the next limit. */
#define THINNEST 20000
#define MOST_BYTES 2800000
/* What a box takes besides its name and its label, at most. */
#define BOX_BYTES 215

struct canvas {
	FILE *out;
	const struct profile *profile;
	struct scale scale; /* if it has a base */
	unsigned height;
	uint64_t thinnest; /* the samples of a box */
	bool is_abridged;
};

/* The kind gives the hue, and the name a shade of it that is the same in every graph. */
static void write_colour(FILE *out, enum frame_kind kind, const char *name)
{
	static const struct {
		unsigned base[3], spread[3];
	} palette[] = {
		[FRAME_PROCESS] = { { 200, 203, 210 }, { 1, 1, 1 } },
		[FRAME_THREAD] = { { 220, 223, 230 }, { 1, 1, 1 } },
		[FRAME_GROUP] = { { 185, 188, 196 }, { 1, 1, 1 } },
		[FRAME_STATE] = { { 185, 150, 235 }, { 40, 40, 20 } },
		[FRAME_TRUNCATED] = { { 240, 140, 150 }, { 1, 1, 1 } },
		[FRAME_INLINED] = { { 190, 220, 190 }, { 1, 1, 1 } },
		[FRAME_NATIVE] = { { 240, 165, 90 }, { 16, 50, 40 } },
		[FRAME_JIT] = { { 100, 195, 110 }, { 60, 35, 40 } },
		[FRAME_KERNEL] = { { 125, 170, 235 }, { 45, 35, 20 } },
	};
	uint32_t hash = intern_hash(name, strlen(name));

	fputs(" fill=\"#", out);
	for (unsigned i = 0; i < 3; i++, hash >>= 10)
		fprintf(out, "%02x", palette[kind].base[i] + hash % palette[kind].spread[i]);
	putc('"', out);
}

/* `growth` is from -1, for blue, through grey to 1, for red. */
static void write_change_colour(FILE *out, double growth)
{
	double more = MAX(growth, 0), less = MAX(-growth, 0);

	fprintf(out, " fill=\"#%02x%02x%02x\"", (unsigned)(225 + 20 * more - 120 * less),
		(unsigned)(225 - 110 * more - 60 * less), (unsigned)(225 - 120 * more + 20 * less));
}

static void write_label(FILE *out, const char *name, double width)
{
	size_t room = (size_t)(MAX(width - 6, 0) / CHARACTER_WIDTH), length = 0;

	for (const char *at = name; *at; length++)
		text_next(&at);
	if (length <= room) {
		escape_xml(out, name, room);
	} else if (room >= 3) {
		escape_xml(out, name, room - 1);
		fputs("…", out);
	}
}

static void write_box(const struct canvas *canvas, const char *name, enum frame_kind kind,
		      struct tree_node node)
{
	const struct profile *profile = canvas->profile;
	const struct quantity *quantity = &profile->quantity;
	char number[QUANTITY_TEXT_SIZE];
	double now = percent(node.samples, profile->samples);
	struct difference difference =
		difference_of(&canvas->scale, node.samples, node.base_samples);
	double scale = (double)(WIDTH - 2 * MARGIN) / (double)profile->samples;
	double x = MARGIN + (double)node.before * scale, width = (double)node.samples * scale;
	unsigned y = canvas->height - FOOTER - (node.depth + 1) * ROW;
	FILE *out = canvas->out;

	fprintf(out, "<g data-box=\"%" PRIu64 " %" PRIu64 " %u\"><title>", node.before,
		node.samples, node.depth);
	escape_xml(out, name, SIZE_MAX);
	fprintf(out, " (%s, %s %s, %.2f%%", frame_kind_name(kind),
		quantity_format(quantity, node.samples, number),
		node.samples == 1 && quantity_is_whole_samples(quantity) ? "sample"
									 : quantity_noun(quantity),
		now);
	if (profile->base_samples && canvas->scale.measure != MEASURE_SHARE)
		fprintf(out, ", %.2f%s", difference.now, scale_unit(&canvas->scale));
	if (profile->base_samples)
		fprintf(out, ", was %.2f%s", difference.base, scale_unit(&canvas->scale));
	fputs(")</title>", out);
	fprintf(out, "<rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%u\"", x, y, width,
		ROW - 1);
	if (profile->base_samples)
		write_change_colour(out, difference.change
						 ? difference.change /
							   MAX(difference.now, difference.base)
						 : 0);
	else
		write_colour(out, kind, name);
	fprintf(out, "/><text x=\"%.2f\" y=\"%u\">", x + 3, y + 12);
	write_label(out, name, width);
	fputs("</text></g>\n", out);
}

static void write_legend(FILE *out, bool compares)
{
	static const char *const changes[] = { "shrank", "same", "grew" };

	for (unsigned i = 0, x = MARGIN; i < ARRAY_SIZE(changes); i++, x += 90) {
		fprintf(out, "<rect x=\"%u\" y=\"42\" width=\"12\" height=\"12\"", x);
		if (compares)
			write_change_colour(out, i - 1.0);
		else
			write_colour(out, FRAME_NATIVE + i, "legend");
		fprintf(out, "/><text x=\"%u\" y=\"52\">%s</text>\n", x + 17,
			compares ? changes[i] : frame_kind_name(FRAME_NATIVE + i));
	}
}

static void write_header(const struct canvas *canvas)
{
	fprintf(canvas->out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%u\" height=\"%u\" "
		"font-family=\"'DejaVu Sans Mono',Menlo,monospace\" font-size=\"12\">\n"
		"<title>jitprof flame graph</title>\n"
		"<style>svg{margin:auto}#boxes g,.button{cursor:pointer}.button{fill:#0b57d0}"
		"#boxes g:hover rect{stroke:#000;stroke-width:.6}.match rect{fill:#e879f9}"
		".ancestor{opacity:.55}.hidden{display:none}text{white-space:pre}</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		"<g id=\"boxes\" data-layout=\"%u %u %.2f\">\n",
		WIDTH, canvas->height, MARGIN, WIDTH - 2 * MARGIN, CHARACTER_WIDTH);
}

/* They come after the boxes, since the script keeps them in view and so over those. */
static void write_controls(const struct canvas *canvas)
{
	const struct profile *profile = canvas->profile;
	FILE *out = canvas->out;
	char summary[256];

	fprintf(out,
		"<g id=\"header\"><rect width=\"100%%\" height=\"%u\" fill=\"#fff\"/>\n"
		"<text x=\"%u\" y=\"24\" font-size=\"17\" font-weight=\"bold\">jitprof</text>\n",
		HEADER - ROW, MARGIN);
	profile_describe(profile, summary, sizeof(summary));
	fprintf(out, "<text x=\"100\" y=\"24\" fill=\"#555\">%s</text>\n", summary);
	write_legend(out, profile->base_samples);
	fprintf(out,
		"<text id=\"reset\" class=\"button hidden\" x=\"300\" y=\"52\">Reset zoom</text>\n"
		"<text id=\"matched\" x=\"%u\" y=\"52\" text-anchor=\"end\"/>\n"
		"<text id=\"search\" class=\"button\" x=\"%u\" y=\"52\" text-anchor=\"end\">"
		"Search</text>\n",
		WIDTH - MARGIN - 70, WIDTH - MARGIN);
	if (canvas->is_abridged)
		fprintf(out,
			"<text x=\"400\" y=\"52\" fill=\"#555\">Boxes under %.2f%% are left out; "
			"HTML has all</text>\n",
			percent(canvas->thinnest, profile->samples));
	fprintf(out,
		"</g>\n<g id=\"footer\"><rect y=\"%u\" width=\"100%%\" height=\"%u\" "
		"fill=\"#fff\"/>"
		"<text id=\"details\" x=\"%u\" y=\"%u\"/></g>\n",
		canvas->height - FOOTER + 4, FOOTER - 4, MARGIN, canvas->height - 12);
}

static bool is_visible(const struct canvas *canvas, const struct tree_node *node)
{
	return node->samples >= canvas->thinnest;
}

/* An upper bound on the bytes of the visible boxes, unless their names need escapes. */
static size_t measure(const struct canvas *canvas, const struct tree *tree,
		      const struct boxes *boxes)
{
	size_t bytes = 0;

	for (size_t i = 0; i < tree->nodes.count; i++) {
		const struct tree_node *node = &tree->nodes.items[i];

		if (!is_visible(canvas, node)) {
			i += node->descendants;
			continue;
		}

		size_t name = strlen(boxes->all.items[node->box].label);
		size_t room = node->samples * (size_t)(WIDTH / CHARACTER_WIDTH) /
			      canvas->profile->samples;

		bytes += BOX_BYTES + name + MIN(name, room);
	}
	return bytes;
}

static void fit(struct canvas *canvas, const struct tree *tree, const struct boxes *boxes)
{
	uint64_t samples = canvas->profile->samples;
	unsigned rows = 2;

	canvas->thinnest = MAX(samples / THINNEST, 1);
	/* One very deep stack can be too much by itself, and is then drawn all the same. */
	while (canvas->thinnest < samples / 20 && measure(canvas, tree, boxes) > MOST_BYTES) {
		canvas->thinnest += canvas->thinnest / 4 + 1;
		canvas->is_abridged = true;
	}
	for (size_t i = 0; i < tree->nodes.count; i++)
		if (is_visible(canvas, &tree->nodes.items[i]))
			rows = MAX(rows, tree->nodes.items[i].depth + 2);
	canvas->height = HEADER + rows * ROW + FOOTER;
}

static void write_svg(FILE *out, const struct profile *profile)
{
	struct canvas canvas = { .out = out, .profile = profile, .scale = scale_of(profile) };
	CLEANUP(boxes_deinit) struct boxes boxes;
	CLEANUP(tree_deinit) struct tree tree;

	boxes_init(&boxes, profile);
	tree_init(&tree, profile, &boxes);
	fit(&canvas, &tree, &boxes);
	write_header(&canvas);
	if (profile->samples)
		write_box(&canvas, "all", FRAME_PROCESS,
			  (struct tree_node){ .samples = profile->samples,
					      .base_samples = profile->base_samples });
	else
		fprintf(out, "<text x=\"%u\" y=\"%u\">No samples.</text>\n", MARGIN, HEADER + ROW);
	for (size_t i = 0; i < tree.nodes.count; i++) {
		struct tree_node node = tree.nodes.items[i];

		node.depth++;
		if (is_visible(&canvas, &node))
			write_box(&canvas, boxes.all.items[node.box].label,
				  boxes.all.items[node.box].kind, node);
	}
	fputs("</g>\n", out);
	write_controls(&canvas);
	fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", svg_script);
}

const struct format format_svg = {
	.name = "svg",
	.extensions = { ".svg" },
	.write = write_svg,
	.flags = FORMAT_COMPARES | FORMAT_BUILDS_TREE,
};
