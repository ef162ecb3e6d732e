#include "runtimes/v8/script.h"

#include "base/cleanup.h"
#include "runtimes/v8/strings.h"

#define LONGEST_NAME (4 * KIB)
#define LONGEST_SOURCE (96 * MIB)
#define MOST_LINES (2 * MIB)
#define BYTE_ORDER_MARK 0xfeff
#define AUDITED_SCRIPTS 2
#define AUDITED_FUNCTIONS 4
#define SEARCHED_FUNCTIONS 64

struct line_counter {
	struct v8_script *script;
	uint32_t offset;       /* of the next piece of text */
	uint32_t after_return; /* the offset after the last carriage return; or 0 */
};

static void start_line(struct v8_script *script, uint32_t offset)
{
	if (script->line_starts.count <= MOST_LINES)
		*array_add(&script->line_starts) = offset;
}

static void note_unit(struct line_counter *counter, uint16_t unit, uint32_t offset)
{
	struct v8_script *script = counter->script;

	if (unit == '\n' && offset && offset == counter->after_return)
		script->line_starts.items[script->line_starts.count - 1] = offset + 1;
	else if (unit == '\n' || unit == '\r' || unit == 0x2028 || unit == 0x2029)
		start_line(script, offset + 1);
	if (unit == '\r')
		counter->after_return = offset + 1;
}

static void count_narrow(struct line_counter *counter, const uint8_t *start, size_t count)
{
	const uint8_t *next_return = memchr(start, '\r', count),
		      *next_feed = memchr(start, '\n', count);

	while (next_return || next_feed) {
		bool is_feed = next_feed && (!next_return || next_feed < next_return);
		const uint8_t **next = is_feed ? &next_feed : &next_return;
		size_t index = (size_t)(*next - start);

		note_unit(counter, start[index], counter->offset + (uint32_t)index);
		*next = memchr(*next + 1, start[index], count - index - 1);
	}
	counter->script->digest = source_digest_add(counter->script->digest, start, count);
}

static void count_wide(struct line_counter *counter, const uint16_t *units, size_t count)
{
	AUTO_FREE uint8_t *low = alloc_bytes(count);
	size_t first = !counter->offset && *units == BYTE_ORDER_MARK;

	for (size_t i = 0; i < count; i++) {
		low[i] = (uint8_t)units[i];
		if (units[i] <= '\r' || units[i] >= 0x2028)
			note_unit(counter, units[i], counter->offset + (uint32_t)i);
	}
	counter->script->digest =
		source_digest_add(counter->script->digest, low + first, count - first);
}

static void count_lines(const struct v8_text *text, void *context)
{
	struct line_counter *counter = context;

	if (text->is_one_byte)
		count_narrow(counter, text->units, text->count);
	else
		count_wide(counter, text->units, text->count);
	counter->offset += (uint32_t)text->count;
}

static bool is_optional_text(struct v8_heap *heap, uint64_t pointer)
{
	struct v8_object object;

	return v8_read_object(heap, pointer, &object) &&
	       (object.type < V8_FIRST_NON_STRING || object.type == heap->layout->types.oddball);
}

/* The two URLs come just after the script's flags. */
static bool has_sound_fields(struct v8_heap *heap, const struct v8_object *object)
{
	int url = heap->layout->script_source_url;

	return v8_is_smi(v8_field(object, V8_SCRIPT_LINE_OFFSET) |
			 v8_field(object, V8_SCRIPT_COLUMN_OFFSET) |
			 v8_field(object, V8_SCRIPT_ID) | v8_field(object, url - WORD_SIZE)) &&
	       is_optional_text(heap, v8_field(object, url)) &&
	       is_optional_text(heap, v8_script_map_url(heap, object));
}

/* A function's literal is its index in its script. Returns how many agree, or -1 if one does not.
 */
static int count_sound_literals(struct v8_heap *heap, const struct v8_object *object)
{
	int at = heap->layout->shared_script, count = 0;
	struct v8_object functions, shared;

	if (!v8_read_array(heap, v8_field(object, V8_SCRIPT_FUNCTIONS), &functions))
		return 0;
	for (int i = 1; i < SEARCHED_FUNCTIONS && count < AUDITED_FUNCTIONS; i++) {
		if (!v8_read_typed(heap, v8_strengthen(v8_element(heap, &functions, i)),
				   heap->layout->types.shared, &shared) ||
		    v8_field(&shared, at) != object->pointer)
			continue;
		if (v8_int_field(&shared, at + V8_LITERAL_AFTER_SCRIPT) != i)
			return -1;
		count++;
	}
	return count;
}

bool v8_script_is_sound(struct v8_heap *heap, const struct v8_object *object)
{
	if (heap->audit.passed[V8_AUDIT_SCRIPTS] >= AUDITED_SCRIPTS)
		return true;

	int count = has_sound_fields(heap, object) ? count_sound_literals(heap, object) : -1;

	return !count || v8_audit_count(&heap->audit, V8_AUDIT_SCRIPTS, count > 0);
}

char *v8_script_name(struct v8_heap *heap, const struct v8_object *object)
{
	const uint64_t choices[] = { v8_field(object, V8_SCRIPT_NAME),
				     v8_field(object, heap->layout->script_source_url) };

	return v8_string_first(heap, choices, ARRAY_SIZE(choices), LONGEST_NAME);
}

/* A collection may have moved the strings while they were read, and reused their memory. */
static bool is_unmoved(struct v8_heap *heap, const struct v8_object *object)
{
	struct v8_object again;

	return v8_read_object(heap, object->pointer, &again) &&
	       !memcmp(again.head, object->head, V8_SCRIPT_LINE_OFFSET);
}

bool v8_script_read_text(struct v8_heap *heap, const struct v8_object *object,
			 struct v8_script *script)
{
	uint64_t source = v8_field(object, V8_SCRIPT_SOURCE);
	struct line_counter counter = { .script = script };
	size_t length;

	start_line(script, 0);
	return v8_string_length(heap, source, &length) && length <= LONGEST_SOURCE &&
	       v8_string_visit(heap, source, 0, length, count_lines, &counter) &&
	       script->line_starts.count <= MOST_LINES && is_unmoved(heap, object);
}

struct sourcemap_position v8_script_position(const struct v8_script *script, uint32_t offset)
{
	const uint32_t *starts = script->line_starts.items;
	size_t line = COUNT_LEADING(script->line_starts.count - 1, i, starts[i + 1] <= offset);

	return (struct sourcemap_position){ .line = (uint32_t)line,
					    .column = offset - starts[line] };
}

struct v8_place v8_script_locate(const struct v8_script *script, uint32_t offset)
{
	struct sourcemap_position position = v8_script_position(script, offset);
	struct sourcemap_origin origin;

	if (script->map && sourcemap_find(script->map, position, &origin))
		return (struct v8_place){ .path = origin.source->path,
					  .text = sourcemap_source_line(origin.source,
									origin.position.line),
					  .proof.since = script->built,
					  .line = origin.position.line + 1,
					  .column = origin.position.column + 1,
					  .is_mapped = true };
	return (struct v8_place){
		.path = script->name,
		.proof.digest = script->digest,
		.line = script->line_offset + position.line + 1,
		.column = (position.line ? 0 : script->column_offset) + position.column + 1,
	};
}
