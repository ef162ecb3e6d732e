/* speedscope's JSON: one sampled profile, in which each stack stands once with its weight. */
#include <inttypes.h>

#include "output/escape.h"
#include "output/format.h"

static void write_speedscope(FILE *out, const struct profile *profile)
{
	const char *subject =
		profile->subject ? profile_name(profile, profile->subject) : "jitprof";
	uint64_t unit = profile->period ? profile->period : 1;

	fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
	      "\"exporter\":\"jitprof\",\"shared\":{\"frames\":[",
	      out);
	for (uint32_t id = 0; id < intern_count(&profile->boxes); id++) {
		fputs(id ? ",\n{\"name\":" : "\n{\"name\":", out);
		escape_json(out, profile_box_label(profile, id));
		putc('}', out);
	}
	fputs("]},\n\"profiles\":[{\"type\":\"sampled\",\"name\":", out);
	escape_json(out, subject);
	fprintf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRIu64 ",\"samples\":[",
		profile->period ? "nanoseconds" : "none", profile->samples * unit);
	for (uint32_t id = 0; id < profile_stack_count(profile); id++) {
		struct stack stack = profile_stack(profile, id);

		fputs(id ? ",\n[" : "\n[", out);
		for (size_t i = 0; i < stack.depth; i++)
			fprintf(out, i ? ",%u" : "%u", stack_box(profile, &stack, i));
		putc(']', out);
	}
	fputs("],\n\"weights\":[", out);
	for (uint32_t id = 0; id < profile_stack_count(profile); id++)
		fprintf(out, "%s%" PRIu64, id ? "," : "",
			profile_stack(profile, id).samples * unit);
	fputs("]}]}\n", out);
}

const struct format format_speedscope = { "speedscope", { ".speedscope.json" }, write_speedscope };
