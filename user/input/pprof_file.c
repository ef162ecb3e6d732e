#include "input/pprof_file.h"

#include "base/macros.h"

#define MAX_TABLE_BYTES (1024 * MIB)
#define MAX_ENTRIES 20000000
#define LARGEST_FIELD (64 * MIB)
/* Of memory, to find an entry by its number. */
#define BYTES_PER_ENTRY 96
#define FIRST_ALLOWANCE 512000000
#define ALLOWANCE_PER_BYTE 8

void pprof_file_fail(struct pprof_file *file, const char *fault)
{
	if (!file->has_failed)
		error_set(file->error, "%s is not a sound pprof file: %s; copy or write it again",
			  file->stream->path, fault);
	file->has_failed = true;
}

void pprof_file_check_memory(struct pprof_file *file, uint64_t more)
{
	file->has_failed = file->has_failed ||
			   !stream_may_take(file->stream, file->memory + more, file->error);
}

bool pprof_file_next_field(struct pprof_file *file, struct cursor *message,
			   struct proto_field *field)
{
	bool found = !file->has_failed && proto_next(message, field);

	if (message->failed)
		pprof_file_fail(file, "a field is cut short or malformed");
	if (--file->allowance < 0)
		pprof_file_fail(
			file,
			"it expands beyond the limit of 512 million steps, and 8 for each byte");
	return found;
}

void pprof_file_read_numbers(struct pprof_file *file, struct cursor message, uint64_t *values,
			     size_t count)
{
	memset(values, 0, count * sizeof(*values));
	for (struct proto_field field; pprof_file_next_field(file, &message, &field);)
		if (field.number < count)
			values[field.number] = field.value;
}

const char *pprof_file_string(struct pprof_file *file, uint64_t index)
{
	if (index < file->strings.count)
		return file->strings.items[index];
	pprof_file_fail(file, "it refers to a string that it lacks");
	return "";
}

struct pprof_part *pprof_file_part(struct pprof_file *file, unsigned field, uint64_t id)
{
	struct pprof_part *part = idmap_get(&file->by_id[field], id);

	if (!part)
		pprof_file_fail(file, "it refers to a location, function or mapping that it lacks");
	return part;
}

/* Gives the next field of the stream, and in `whole` the same with its key. */
static bool read_field(struct pprof_file *file, struct proto_field *field, struct cursor *whole)
{
	struct stream *stream = file->stream;

	while (!file->has_failed) {
		size_t left = stream->bytes.count - stream->used;
		struct cursor rest = cursor_over(stream->bytes.items + stream->used, left);

		*whole = rest;
		if (proto_next(&rest, field)) {
			whole->end = rest.at;
			stream->used += cursor_left(whole);
			file->allowance += (int64_t)cursor_left(whole) * ALLOWANCE_PER_BYTE;
			return true;
		}
		if (stream->ended && !left)
			break;
		if (stream->ended)
			pprof_file_fail(file, "a field is cut short or malformed");
		else if (left > LARGEST_FIELD)
			pprof_file_fail(file, "a field is malformed, or over the limit of 64 MiB");
		else
			file->has_failed = !stream_fill(stream, file->error);
	}
	return false;
}

static bool is_part(const struct proto_field *field)
{
	return field->number >= PROFILE_MAPPING && field->number <= PROFILE_FUNCTION;
}

static void copy_tables(struct pprof_file *file)
{
	size_t parts = 0, strings = 0;
	struct cursor whole;

	array_reserve(&file->tables.bytes, 1);
	for (struct proto_field field; read_field(file, &field, &whole);) {
		if (field.number == PROFILE_SAMPLE || field.number > PROFILE_DEFAULT_TYPE)
			continue;
		proto_put_raw(&file->tables, whole.at, cursor_left(&whole));
		parts += is_part(&field);
		strings += field.number == PROFILE_STRING;
		if (parts + strings > MAX_ENTRIES)
			pprof_file_fail(
				file,
				"it has more than the limit of 20 million strings and locations");
		if (file->tables.bytes.count > MAX_TABLE_BYTES)
			pprof_file_fail(
				file,
				"it has more than the limit of 1 GiB of strings and locations");
		/* Strings are copied once more. */
		file->memory = 2 * file->tables.bytes.count;
		pprof_file_check_memory(file, 0);
	}
	file->memory += (parts + strings) * BYTES_PER_ENTRY;
	pprof_file_check_memory(file, 0);
	/* So that the parts never move. */
	if (!file->has_failed)
		array_reserve(&file->parts, parts);
}

static void index_tables(struct pprof_file *file)
{
	struct cursor tables = proto_buffer_bytes(&file->tables);

	for (struct proto_field field; pprof_file_next_field(file, &tables, &field);) {
		if (field.number == PROFILE_STRING) {
			*array_add(&file->strings) =
				arena_copy(&file->arena, field.bytes.at, cursor_left(&field.bytes));
		} else if (is_part(&field)) {
			struct pprof_part *part = array_add(&file->parts);

			PPROF_NUMBERS(file, field.bytes, numbers, LOCATION_ID);
			*part = (struct pprof_part){ .bytes = field.bytes };
			idmap_set(&file->by_id[field.number], numbers[LOCATION_ID], part);
		} else {
			file->scalars[field.number] = field.value;
		}
	}
	if (!file->strings.count || file->strings.items[0][0])
		pprof_file_fail(file, "it has no table of strings");
}

void pprof_file_init(struct pprof_file *file, struct stream *stream, struct error *error)
{
	*file = (struct pprof_file){ .stream = stream,
				     .error = error,
				     .allowance = FIRST_ALLOWANCE };
	copy_tables(file);
	index_tables(file);
	file->has_failed = file->has_failed || !stream_rewind(stream, error);
	file->allowance = FIRST_ALLOWANCE;
}

void pprof_file_deinit(struct pprof_file *file)
{
	for (size_t i = 0; i < ARRAY_SIZE(file->by_id); i++)
		idmap_deinit(&file->by_id[i]);
	array_free(&file->strings);
	array_free(&file->parts);
	arena_deinit(&file->arena);
	proto_buffer_deinit(&file->tables);
}

bool pprof_file_next_sample(struct pprof_file *file, struct cursor *sample)
{
	struct cursor whole;

	for (struct proto_field field; read_field(file, &field, &whole);) {
		if (field.number == PROFILE_SAMPLE) {
			*sample = field.bytes;
			return true;
		}
	}
	return false;
}
