/* pprof's profile.proto, in gzip. */
#include <inttypes.h>
#include <zlib.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "output/format.h"
#include "profile/shown_names.h"

/* Higher levels take several times as long, for a few percent. */
#define COMPRESSION 3
#define GZIP_WINDOW (16 + MAX_WBITS)
#define CHUNK_SIZE (64 * KIB)

struct writer {
	const struct profile *profile;
	struct value_type types[VALUES_MAX];
	size_t type_count;
	struct shown_names names;
	z_stream deflater;
	struct proto_buffer packed;
	struct proto_buffer out; /* not yet compressed */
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

static void put_type(struct writer *writer, unsigned field, const struct value_type *type)
{
	proto_put_number(&writer->message, TYPE_NAME, text(writer, type->name));
	proto_put_number(&writer->message, TYPE_UNIT, text(writer, type->unit));
	proto_put_message(&writer->out, field, &writer->message);
}

/* Gives the id of a pair of numbers, and says whether it is new. */
static bool number_pair(struct intern *known, uint32_t first, uint32_t second, uint32_t *id)
{
	uint32_t count = intern_count(known);

	*id = intern_add(known, (uint32_t[]){ first, second }, 2 * sizeof(uint32_t)) + 1;
	return *id > count;
}

/* Returns the id of the frame's mapping, which is written if it is new. */
static uint32_t put_mapping(struct writer *writer, const struct frame *frame)
{
	uint32_t file = name(writer, frame->module), id;

	if (frame->kind == FRAME_JIT || frame->kind == FRAME_KERNEL)
		file = text(writer,
			    frame->kind == FRAME_JIT ? PPROF_JIT_MAPPING : PPROF_KERNEL_MAPPING);
	if (!number_pair(&writer->mappings, file, frame->build_id, &id))
		return id;
	proto_put_number(&writer->message, MAPPING_ID, id);
	proto_put_number(&writer->message, MAPPING_FILE, file);
	proto_put_number(&writer->message, MAPPING_BUILD_ID, name(writer, frame->build_id));
	proto_put_number(&writer->message, MAPPING_HAS_FUNCTIONS, true);
	proto_put_message(&writer->out, PROFILE_MAPPING, &writer->message);
	return id;
}

/*
 * Likewise for its function. Other tools go by the name, so that is the shown one. In pprof a line
 * is in its function's file, so a frame's own file comes before the function's.
 */
static uint32_t put_function(struct writer *writer, const struct frame *frame)
{
	struct function_identity function = profile_function(writer->profile, frame->function);
	uint32_t id;

	if (!number_pair(&writer->functions, frame->function, frame->file, &id))
		return id;

	AUTO_FREE char *identity =
		function_is_located(&function) ? function_to_text(&function) : NULL;

	proto_put_number(&writer->message, FUNCTION_ID, id);
	proto_put_number(&writer->message, FUNCTION_NAME,
			 text(writer, shown_name(&writer->names, frame->function)));
	proto_put_number(&writer->message, FUNCTION_SYSTEM_NAME,
			 identity ? text(writer, identity) : 0);
	proto_put_number(&writer->message, FUNCTION_FILE,
			 frame->file ? name(writer, frame->file)
				     : text(writer, function.start.path));
	proto_put_number(&writer->message, FUNCTION_START_LINE, function.start.line);
	proto_put_number(&writer->message, FUNCTION_ROLE, frame->role);
	proto_put_message(&writer->out, PROFILE_FUNCTION, &writer->message);
	return id;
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
	uint32_t function = put_function(writer, frame);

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

static void put_labels(struct writer *writer, const struct stack *stack)
{
	const struct profile *profile = writer->profile;
	const char *process = profile_label(profile, stack, LABEL_COMM);
	const char *thread = profile_label(profile, stack, LABEL_THREAD);
	size_t count;
	const struct label *labels = profile_labels(profile, stack->labels, &count);

	put_label(writer, LABEL_COMM, LABEL_STRING, process ? text(writer, process) : 0);
	put_label(writer, LABEL_PID, LABEL_NUMBER, stack->pid);
	/* The set has these two if the profile is another tool's, or is being pushed. */
	for (size_t i = 0; i < count; i++) {
		const char *key = profile_name(profile, labels[i].key);

		if (strcmp(key, LABEL_COMM) != 0 && strcmp(key, LABEL_THREAD) != 0)
			put_label(writer, key, LABEL_STRING, name(writer, labels[i].value));
	}
	put_label(writer, LABEL_THREAD, LABEL_STRING, thread ? text(writer, thread) : 0);
}

static void put_sample(struct writer *writer, struct stack stack)
{
	const struct profile *profile = writer->profile;
	uint64_t running = stack_is_waiting(profile, &stack) ? 0 : stack.samples;

	put_labels(writer, &stack);
	for (size_t i = stack.depth; i--;)
		if (!is_label(profile_frame(profile, stack.frames[i])))
			proto_put_varint(&writer->inner, stack.frames[i] + 1);
	proto_put_message(&writer->message, SAMPLE_LOCATION, &writer->inner);
	for (const struct value_type *type = writer->types;
	     type < writer->types + writer->type_count; type++)
		proto_put_varint(&writer->inner,
				 (type->is_of_running ? running : stack.samples) * type->per_count);
	proto_put_message(&writer->message, SAMPLE_VALUE, &writer->inner);
	proto_put_message(&writer->out, PROFILE_SAMPLE, &writer->message);
}

static void put_types(struct writer *writer)
{
	writer->type_count = profile_value_types(writer->profile, writer->types);
	for (size_t i = 0; i < writer->type_count; i++)
		put_type(writer, PROFILE_SAMPLE_TYPE, &writer->types[i]);
	if (writer->type_count > 1) {
		put_type(writer, PROFILE_PERIOD_TYPE, &writer->types[1]);
		proto_put_number(&writer->out, PROFILE_PERIOD, writer->profile->period);
	}
	/* Other tools would show the last. */
	if (writer->type_count > 2)
		proto_put_number(&writer->out, PROFILE_DEFAULT_TYPE, text(writer, VALUE_WALL));
}

static void put_header(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	AUTO_FREE char *subject =
		alloc_printf(PPROF_SUBJECT_COMMENT "%s", profile_name(profile, profile->subject));
	AUTO_FREE char *dropped = alloc_printf(PPROF_DROPPED_COMMENT "%" PRIu64, profile->dropped);

	text(writer, "");
	put_types(writer);
	proto_put_number(&writer->out, PROFILE_TIME, profile->started);
	proto_put_number(&writer->out, PROFILE_DURATION, profile->duration);
	proto_put_number(&writer->out, PROFILE_COMMENT, text(writer, subject));
	proto_put_number(&writer->out, PROFILE_COMMENT, text(writer, dropped));
}

/* A chunk at a time: the plain form can be many times the size of the profile in memory. */
static void compress_pending(struct writer *writer, int flush)
{
	z_stream *deflater = &writer->deflater;

	if (flush != Z_FINISH && writer->out.bytes.count < CHUNK_SIZE)
		return;
	deflater->next_in = writer->out.bytes.items;
	deflater->avail_in = (uInt)writer->out.bytes.count;
	do {
		array_reserve(&writer->packed.bytes, deflater->total_out + CHUNK_SIZE);
		deflater->next_out = writer->packed.bytes.items + deflater->total_out;
		deflater->avail_out = CHUNK_SIZE;
		deflate(deflater, flush);
	} while (!deflater->avail_out);
	writer->packed.bytes.count = deflater->total_out;
	writer->out.bytes.count = 0;
}

static void put_profile(struct writer *writer)
{
	const struct profile *profile = writer->profile;

	put_header(writer);
	for (uint32_t id = 0; id < intern_count(&profile->frames); id++) {
		put_location(writer, id);
		compress_pending(writer, Z_NO_FLUSH);
	}
	for (uint32_t id = 0; id < profile_stack_count(profile); id++) {
		put_sample(writer, profile_stack(profile, id));
		compress_pending(writer, Z_NO_FLUSH);
	}
	for (uint32_t id = 0; id < intern_count(&writer->strings); id++) {
		proto_put_bytes(&writer->out, PROFILE_STRING, intern_data(&writer->strings, id),
				intern_size(&writer->strings, id));
		compress_pending(writer, Z_NO_FLUSH);
	}
	compress_pending(writer, Z_FINISH);
}

struct proto_buffer pprof_encode(const struct profile *profile, size_t *plain_size)
{
	struct writer writer = { .profile = profile };

	if (deflateInit2(&writer.deflater, COMPRESSION, Z_DEFLATED, GZIP_WINDOW, 8,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		alloc_fail();
	shown_names_init(&writer.names, profile);
	put_profile(&writer);
	shown_names_deinit(&writer.names);
	if (plain_size)
		*plain_size = writer.deflater.total_in;
	deflateEnd(&writer.deflater);
	proto_buffer_deinit(&writer.out);
	proto_buffer_deinit(&writer.message);
	proto_buffer_deinit(&writer.inner);
	intern_deinit(&writer.strings);
	intern_deinit(&writer.mappings);
	intern_deinit(&writer.functions);
	proto_buffer_trim(&writer.packed);
	return writer.packed;
}

static void write_pprof(FILE *out, const struct profile *profile)
{
	CLEANUP(proto_buffer_deinit)
	struct proto_buffer packed = pprof_encode(profile, NULL);

	fwrite(packed.bytes.items, 1, packed.bytes.count, out);
}

const struct format format_pprof = {
	.name = "pprof",
	.extensions = { ".pb.gz", ".pprof" },
	.write = write_pprof,
	.flags = FORMAT_IS_BINARY | FORMAT_SHOWS_LABELS,
};
