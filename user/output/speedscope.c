/*
 * speedscope's JSON. A recording has a profile for each thread, in order of time. Unless there is
 * just one of those, a profile of all samples comes first, in which each stack stands once.
 */
#include "base/cleanup.h"
#include "output/escape.h"
#include "output/format.h"
#include "profile/boxes.h"
#include "profile/thread_order.h"

static const char *unit_of(const struct profile *profile)
{
	if (profile->period)
		return "nanoseconds";
	return strcmp(profile->quantity.unit, "bytes") ? "none" : "bytes";
}

static void write_profile(FILE *out, const struct profile *profile, const struct boxes *boxes,
			  const struct ordered_thread *thread)
{
	uint64_t unit = profile->period ? profile->period : 1, samples = 0;
	char number[QUANTITY_TEXT_SIZE];

	for (size_t i = 0; i < thread->count; i++)
		samples += thread->spans[i].samples;
	fputs("{\"type\":\"sampled\",\"name\":", out);
	escape_json(out, thread->name);
	fprintf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%s,\"samples\":[",
		unit_of(profile), quantity_format(&profile->quantity, samples * unit, number));
	for (size_t i = 0; i < thread->count; i++) {
		struct stack stack = profile_stack(profile, thread->spans[i].stack);

		fputs(i ? ",\n[" : "\n[", out);
		for (size_t depth = 0; depth < stack.depth; depth++)
			fprintf(out, depth ? ",%u" : "%u", stack_box(boxes, &stack, depth));
		putc(']', out);
	}
	fputs("],\n\"weights\":[", out);
	for (size_t i = 0; i < thread->count; i++)
		fprintf(out, "%s%s", i ? "," : "",
			quantity_format(&profile->quantity, thread->spans[i].samples * unit,
					number));
	fputs("]}", out);
}

static void write_speedscope(FILE *out, const struct profile *profile)
{
	CLEANUP(thread_order_deinit) struct thread_order order;
	CLEANUP(boxes_deinit) struct boxes boxes;

	boxes_init(&boxes, profile);
	thread_order_init(&order, profile);
	fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
	      "\"exporter\":\"jitprof\",\"shared\":{\"frames\":[",
	      out);
	for (uint32_t id = 0; id < boxes.all.count; id++) {
		fputs(id ? ",\n{\"name\":" : "\n{\"name\":", out);
		escape_json(out, boxes.all.items[id].label);
		putc('}', out);
	}
	fputs("]},\n\"profiles\":[", out);

	struct ordered_thread first = order.threads.count == 1 ? order.threads.items[0] : order.all;

	first.name = order.all.name;
	write_profile(out, profile, &boxes, &first);
	for (size_t i = 0; order.threads.count > 1 && i < order.threads.count; i++) {
		fputs(",\n", out);
		write_profile(out, profile, &boxes, &order.threads.items[i]);
	}
	fputs("]}\n", out);
}

const struct format format_speedscope = {
	.name = "speedscope",
	.extensions = { ".speedscope.json" },
	.write = write_speedscope,
	.flags = FORMAT_USES_ORDER,
};
