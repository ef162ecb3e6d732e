#include "output/pprof.h"

#include <inttypes.h>
#include <zlib.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "output/format.h"

/* Higher levels take several times as long, for a few percent. */
#define COMPRESSION 3

struct writer {
	const struct profile *profile;
	struct proto_buffer out;
	struct proto_buffer message;
	struct proto_buffer inner;
	struct intern strings;
	struct intern mappings;
	struct intern functions;
};

static uint32_t text(struct writer *writer, const char *string)
{
	return intern_add_string(&writer->strings, string);
}

static uint32_t name(struct writer *writer, uint32_t id)
{
	return text(writer, profile_name(writer->profile, id));
}

static void put_type(struct writer *writer, unsigned field, const char *type, const char *unit)
{
	proto_put_number(&writer->message, TYPE_NAME, text(writer, type));
	proto_put_number(&writer->message, TYPE_UNIT, text(writer, unit));
	proto_put_message(&writer->out, field, &writer->message);
}

/* Gives the id of a pair of strings. A new one is first written, as a mapping or a function. */
static uint32_t put_pair(struct writer *writer, unsigned field, uint32_t first, uint32_t second)
{
	bool is_mapping = field == PROFILE_MAPPING;
	struct intern *known = is_mapping ? &writer->mappings : &writer->functions;
	uint32_t count = intern_count(known);
	uint32_t id = intern_add(known, (uint32_t[]){ first, second }, 2 * sizeof(uint32_t)) + 1;

	if (id <= count)
		return id;
	proto_put_number(&writer->message, MAPPING_ID, id);
	proto_put_number(&writer->message, is_mapping ? MAPPING_FILE : FUNCTION_NAME, first);
	proto_put_number(&writer->message, is_mapping ? MAPPING_BUILD_ID : FUNCTION_FILE, second);
	proto_put_number(&writer->message, MAPPING_HAS_FUNCTIONS, is_mapping);
	proto_put_message(&writer->out, field, &writer->message);
	return id;
}

static uint32_t put_mapping(struct writer *writer, const struct frame *frame)
{
	uint32_t file = name(writer, frame->module);

	if (frame->kind == FRAME_JIT || frame->kind == FRAME_KERNEL)
		file = text(writer,
			    frame->kind == FRAME_JIT ? PPROF_JIT_MAPPING : PPROF_KERNEL_MAPPING);
	return put_pair(writer, PROFILE_MAPPING, file, name(writer, frame->build_id));
}

static bool is_label(const struct frame *frame)
{
	return frame->kind == FRAME_PROCESS || frame->kind == FRAME_THREAD;
}

static void put_location(struct writer *writer, uint32_t id)
{
	const struct frame *frame = profile_frame(writer->profile, id);

	if (is_label(frame))
		return;

	uint32_t mapping = put_mapping(writer, frame);
	uint32_t function = put_pair(writer, PROFILE_FUNCTION, name(writer, frame->function),
				     name(writer, frame->file));

	proto_put_number(&writer->message, LOCATION_ID, id + 1);
	proto_put_number(&writer->message, LOCATION_MAPPING, mapping);
	proto_put_number(&writer->inner, LINE_FUNCTION, function);
	proto_put_number(&writer->inner, LINE_NUMBER, frame->number);
	proto_put_message(&writer->message, LOCATION_LINE, &writer->inner);
	proto_put_message(&writer->out, PROFILE_LOCATION, &writer->message);
}

static void put_label(struct writer *writer, const char *key, unsigned field, uint64_t value)
{
	if (!value)
		return;
	proto_put_number(&writer->inner, LABEL_KEY, text(writer, key));
	proto_put_number(&writer->inner, field, value);
	proto_put_message(&writer->message, SAMPLE_LABEL, &writer->inner);
}

static void put_sample(struct writer *writer, struct stack stack)
{
	const struct profile *profile = writer->profile;
	size_t root = 0;

	for (; root < stack.depth && is_label(profile_frame(profile, stack.frames[root])); root++) {
		const struct frame *frame = profile_frame(profile, stack.frames[root]);
		size_t count;
		const struct label *labels = profile_labels(profile, frame->labels, &count);

		put_label(writer, frame->kind == FRAME_PROCESS ? LABEL_COMM : LABEL_THREAD,
			  LABEL_STRING, name(writer, frame->function));
		put_label(writer, LABEL_PID, LABEL_NUMBER, frame->number);
		for (size_t i = 0; i < count; i++)
			put_label(writer, profile_name(profile, labels[i].key), LABEL_STRING,
				  name(writer, labels[i].value));
	}
	for (size_t i = stack.depth; i-- > root;)
		proto_put_varint(&writer->inner, stack.frames[i] + 1);
	proto_put_message(&writer->message, SAMPLE_LOCATION, &writer->inner);
	proto_put_varint(&writer->inner, stack.samples);
	if (profile->period)
		proto_put_varint(&writer->inner, stack.samples * profile->period);
	proto_put_message(&writer->message, SAMPLE_VALUE, &writer->inner);
	proto_put_message(&writer->out, PROFILE_SAMPLE, &writer->message);
}

static void put_header(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	AUTO_FREE char *subject =
		alloc_printf(PPROF_SUBJECT_COMMENT "%s", profile_name(profile, profile->subject));
	AUTO_FREE char *dropped = alloc_printf(PPROF_DROPPED_COMMENT "%" PRIu64, profile->dropped);

	text(writer, "");
	put_type(writer, PROFILE_SAMPLE_TYPE, "samples", "count");
	/* Folded stacks do not say how long a sample is. */
	if (profile->period) {
		put_type(writer, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
		put_type(writer, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
	}
	proto_put_number(&writer->out, PROFILE_PERIOD, profile->period);
	proto_put_number(&writer->out, PROFILE_TIME, profile->started);
	proto_put_number(&writer->out, PROFILE_DURATION, profile->duration);
	proto_put_number(&writer->out, PROFILE_COMMENT, text(writer, subject));
	proto_put_number(&writer->out, PROFILE_COMMENT, text(writer, dropped));
}

struct proto_buffer pprof_compress(struct proto_buffer plain)
{
	z_stream stream = { .next_in = plain.bytes.items, .avail_in = (uInt)plain.bytes.count };
	const int gzip_window = 16 + MAX_WBITS;
	struct proto_buffer packed = { 0 };

	if (deflateInit2(&stream, COMPRESSION, Z_DEFLATED, gzip_window, 8, Z_DEFAULT_STRATEGY) !=
	    Z_OK)
		alloc_fail();
	stream.avail_out = (uInt)deflateBound(&stream, stream.avail_in);
	stream.next_out = array_reserve(&packed.bytes, stream.avail_out);
	deflate(&stream, Z_FINISH);
	packed.bytes.count = stream.total_out;
	deflateEnd(&stream);
	proto_buffer_deinit(&plain);
	return packed;
}

struct proto_buffer pprof_encode(const struct profile *profile)
{
	struct writer writer = { profile };

	put_header(&writer);
	for (uint32_t id = 0; id < intern_count(&profile->frames); id++)
		put_location(&writer, id);
	for (uint32_t id = 0; id < profile_stack_count(profile); id++)
		put_sample(&writer, profile_stack(profile, id));
	for (uint32_t id = 0; id < intern_count(&writer.strings); id++)
		proto_put_bytes(&writer.out, PROFILE_STRING, intern_data(&writer.strings, id),
				intern_size(&writer.strings, id));
	proto_buffer_deinit(&writer.message);
	proto_buffer_deinit(&writer.inner);
	intern_deinit(&writer.strings);
	intern_deinit(&writer.mappings);
	intern_deinit(&writer.functions);
	return writer.out;
}

static void write_pprof(FILE *out, const struct profile *profile)
{
	CLEANUP(proto_buffer_deinit)
	struct proto_buffer packed = pprof_compress(pprof_encode(profile));

	fwrite(packed.bytes.items, 1, packed.bytes.count, out);
}

const struct format format_pprof = {
	"pprof", { ".pb.gz", ".pprof" }, write_pprof, FORMAT_IS_BINARY
};
