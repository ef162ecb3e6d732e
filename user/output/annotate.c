/* Each compiled version of the chosen functions, with the samples on each instruction. */
#include <inttypes.h>

#include "base/cleanup.h"
#include "output/format.h"
#include "output/listing.h"

struct printer {
	FILE *out;
	const struct version *version;
};

static void print_share(const struct printer *printer, uint64_t samples)
{
	const struct version *version = printer->version;

	if (samples)
		fprintf(printer->out, "%6.2f%% ",
			percent(samples, version->self + version->in_calls));
	else
		fprintf(printer->out, "%8s", "");
}

static void print_row(const struct listing_row *row, void *context)
{
	const struct printer *printer = context;

	print_share(printer, row->self);
	print_share(printer, row->in_calls);
	if (row->is_source)
		fprintf(printer->out, " %s%s%s\n", row->remark, *row->text ? "  " : "", row->text);
	else
		fprintf(printer->out, "     %" PRIx64 "  %s%s%s\n",
			printer->version->address + row->offset, row->text,
			*row->remark ? "  ; " : "", row->remark);
}

static void write_annotate(FILE *out, const struct profile *profile)
{
	size_t printed = 0;
	char description[512];
	CLEANUP(shown_names_deinit) struct shown_names names;

	shown_names_init(&names, profile);
	for (size_t i = 0; i < profile->versions->all.count; i++) {
		const struct version *version = profile->versions->all.items[i];

		if (!version->is_chosen)
			continue;
		listing_describe(profile, version, description, sizeof(description));
		fprintf(out, "%s== %s\n%s\n%7s %7s\n", printed++ ? "\n" : "",
			shown_name(&names, version->function), description, "SELF", "CALLS");
		listing_visit(&names, version, LISTING_WHOLE, print_row,
			      &(struct printer){ out, version });
	}
	if (!printed)
		fputs("No sampled JIT function to annotate; -f top lists what --symbol can "
		      "match.\n",
		      out);
}

const struct format format_annotate = {
	.name = "annotate",
	.write = write_annotate,
	.flags = FORMAT_USES_VERSIONS | FORMAT_NEEDS_VERSIONS,
};
