#include "runtimes/v8/code.h"

#include "base/cleanup.h"
#include "base/cursor.h"
#include "runtimes/v8/maglev.h"

#define MOST_INLININGS 1024
#define MOST_LITERALS 8192
#define INLINING_SIZE 16
#define WRAPPED_SHARED 8
#define REGION (256 * KIB)
#define FOREIGN_LIFE (5 * SECOND)
/* This long after a sample, its function may have been optimised anew at the same address. */
#define LATE (400 * MILLISECOND)
#define RETURN_BITS 13

/* No two compilations of one function will both have a call that returns to one address. */
struct v8_return {
	uint64_t address;
	struct v8_code *code; /* which was surely there when a call returned to it */
};

/* A search need not then touch the code, which has mostly left the cache. */
struct v8_code_place {
	uint64_t end;
	struct v8_code *code;
};

void v8_codes_clear(struct v8_codes *codes)
{
	for (size_t i = 0; i < codes->all.count; i++) {
		struct v8_code *code = codes->all.items[i];

		v8_positions_deinit(&code->positions);
		array_free(&code->inlinings);
		free(code->pattern);
		free(code);
	}
	array_free(&codes->all);
	array_free(&codes->current);
	free(codes->returns);
	codes->returns = NULL;
	codes->bytes = 0;
}

/* The index of the first code that ends after `address`. */
static size_t search(const struct v8_codes *codes, uint64_t address)
{
	return COUNT_LEADING(codes->current.count, i, codes->current.items[i].end <= address);
}

/* What it displaces is not freed, since earlier frames of the sample may refer to that. */
static struct v8_code *keep(struct v8_codes *codes, const struct v8_code *fresh)
{
	struct v8_code *code = *array_add(&codes->all) = alloc_copy(fresh, sizeof(*fresh));
	size_t first = search(codes, code->start), end = first, count = codes->current.count;
	struct v8_code_place *items = array_reserve(&codes->current, count + 1);

	while (end < count && items[end].code->start < code->start + code->size)
		items[end++].code->is_displaced = true;
	memmove(items + first + 1, items + end, (count - end) * sizeof(*items));
	items[first] = (struct v8_code_place){ .end = code->start + code->size, .code = code };
	codes->current.count = first + 1 + count - end;
	code->first_read = clock_now(codes->clock);
	code->serial = ++codes->functions->serials;
	codes->bytes += 2 * sizeof(*code) + v8_positions_footprint(&code->positions) +
			code->inlinings.capacity * sizeof(struct v8_inlining);
	return code;
}

static const struct v8_identity *find_candidate(const struct v8_code_query *query,
						const struct v8_identity *identity)
{
	for (size_t i = 0; i < query->count; i++)
		if (v8_is_same_function(query->candidates[i], identity))
			return query->candidates[i];
	return NULL;
}

/* Baseline code does not say whose it is, but its function points to it. */
static bool read_baseline(struct v8_codes *codes, const struct v8_code_query *query,
			  const struct v8_object *object, struct v8_code *code)
{
	struct v8_heap *heap = codes->functions->heap;
	struct v8_object shared, bytecode;

	for (size_t i = 0; i < query->count && !code->function; i++)
		if (v8_function_reread(codes->functions, query->candidates[i], &shared) &&
		    v8_field(&shared, V8_SHARED_DATA) == object->pointer)
			code->function = v8_function_find(codes->functions, query->tid,
							  query->candidates[i]);
	if (!code->function || !code->function->script)
		return false;
	if (!codes->sizes || !v8_shared_bytecode(heap, &shared, &bytecode))
		return true;
	code->positions = v8_positions_read_baseline(
		heap, v8_field(object, heap->layout->code_positions), &bytecode, codes->sizes);
	if (!v8_function_is_alive(codes->functions, query->tid, &code->function->identity))
		v8_positions_deinit(&code->positions);
	return true;
}

/* The index of the first entry in a table of inlinings that has the same literal as entry `last`.
 */
static size_t first_with_literal(const uint8_t *table, size_t last)
{
	const uint8_t *literals = table + sizeof(uint64_t);
	size_t index = 0;

	while (memcmp(literals + index * INLINING_SIZE, literals + last * INLINING_SIZE,
		      sizeof(int32_t)) != 0)
		index++;
	return index;
}

/* The code of a live function can be dead too, and its arrays be some other code's by now. */
static bool lists_owner(struct v8_heap *heap, const struct v8_object *literals, uint64_t owner)
{
	size_t count = MIN((uint32_t)v8_smi_field(literals, V8_ARRAY_LENGTH), MOST_LITERALS);
	AUTO_FREE uint64_t *words = vm_read_copy(
		&heap->memory, literals->pointer - 1 + V8_ARRAY_DATA, count * sizeof(*words));

	for (size_t i = 0; words && i < count; i++)
		if (v8_strengthen(words[i]) == owner)
			return true;
	return false;
}

static bool read_inlinings(struct v8_functions *functions, const struct v8_object *deopt_data,
			   uint64_t owner, struct v8_code *code)
{
	struct v8_heap *heap = functions->heap;
	CLEANUP(v8_bytes_deinit)
	struct v8_bytes table =
		v8_read_bytes(heap, v8_element(heap, deopt_data, heap->layout->deopt_inlinings));
	struct v8_object literals;

	if (!table.size)
		return !v8_smi(v8_element(heap, deopt_data, heap->layout->deopt_inlined_count));
	if (!v8_read_array(heap, v8_element(heap, deopt_data, heap->layout->deopt_literals),
			   &literals) ||
	    !lists_owner(heap, &literals, owner))
		return false;
	for (size_t i = 0; i < MIN(table.size / INLINING_SIZE, MOST_INLININGS); i++) {
		struct cursor entry = cursor_over(table.data + i * INLINING_SIZE, INLINING_SIZE);
		struct v8_inlining inlining = { .function = code->function,
						.call = v8_position_unpack(cursor_u64(&entry)) };
		int32_t literal = (int32_t)cursor_u32(&entry);
		size_t first = first_with_literal(table.data, i);

		if (first < i)
			inlining.function = code->inlinings.items[first].function;
		else if (literal >= 0)
			inlining.function =
				v8_function_at(functions, code->tid,
					       v8_strengthen(v8_element(heap, &literals, literal)));
		*array_add(&code->inlinings) = inlining;
	}
	return true;
}

/* Finds whose optimised code it is. */
static bool read_owner(struct v8_heap *heap, const struct v8_object *object,
		       struct v8_object *deopt_data, struct v8_identity *identity)
{
	const struct v8_layout *layout = heap->layout;
	struct v8_object shared;

	if (!v8_read_array(heap, v8_field(object, layout->code_deopt_data), deopt_data))
		return false;
	v8_read_object(heap, v8_element(heap, deopt_data, layout->deopt_shared), &shared);
	if (shared.type == layout->types.shared_wrapper)
		v8_read_object(heap, v8_field(&shared, WRAPPED_SHARED), &shared);
	*identity = v8_shared_identity(heap, &shared);
	return shared.type == layout->types.shared;
}

static bool read_optimised(struct v8_functions *functions, const struct v8_code_query *query,
			   const struct v8_code_object *found, struct v8_code *code)
{
	const struct v8_object *object = &found->object;
	struct v8_heap *heap = functions->heap;
	struct v8_identity identity;
	struct v8_object deopt_data;

	if (!read_owner(heap, object, &deopt_data, &identity) || !find_candidate(query, &identity))
		return false;
	code->function = v8_function_find(functions, query->tid, &identity);
	if (!code->function || !code->function->script)
		return false;
	code->compilation = v8_element(heap, &deopt_data, heap->layout->deopt_id);
	code->positions = v8_positions_read(heap, v8_field(object, heap->layout->code_positions));
	if (!code->positions.sorted.count && code->kind == V8_CODE_MAGLEV &&
	    heap->layout->has_maglev_deopts)
		code->positions = v8_maglev_read_calls(heap, found);
	if (read_inlinings(functions, &deopt_data, identity.shared, code) &&
	    v8_function_is_alive(functions, query->tid, &identity))
		return true;
	v8_positions_deinit(&code->positions);
	array_free(&code->inlinings);
	return false;
}

static struct v8_code *read_code(struct v8_codes *codes, const struct v8_code_query *query,
				 const struct v8_code_object *found)
{
	struct v8_code code = { .start = found->start,
				.size = found->size,
				.tid = query->tid,
				.kind = found->kind,
				.confirmed = codes->newest_sample };

	if (code.kind == V8_CODE_BASELINE && !read_baseline(codes, query, &found->object, &code))
		return NULL;
	if (code.kind > V8_CODE_BASELINE && !read_optimised(codes->functions, query, found, &code))
		return NULL;
	return keep(codes, &code);
}

/* Code that was read before the sample, and is still there, was there for the sample too. */
static bool has_stayed(struct v8_heap *heap, const struct v8_code *code, uint64_t time)
{
	struct v8_object deopt_data;
	struct v8_code_object now;

	return code->kind > V8_CODE_BASELINE && code->first_read <= time &&
	       v8_code_object_read(heap, code->start, &now) &&
	       v8_read_array(heap, v8_field(&now.object, heap->layout->code_deopt_data),
			     &deopt_data) &&
	       v8_element(heap, &deopt_data, heap->layout->deopt_id) == code->compilation;
}

/* Returns the code that was last read at an address, or NULL. */
static struct v8_code *recall(const struct v8_codes *codes, uint64_t address)
{
	size_t index = search(codes, address);
	struct v8_code *code =
		index < codes->current.count ? codes->current.items[index].code : NULL;

	return code && code->start <= address ? code : NULL;
}

static bool fits_sample(const struct v8_codes *codes, const struct v8_code *code,
			const struct v8_code_query *query)
{
	if (code->tid != query->tid)
		return false;
	return !code->function || find_candidate(query, &code->function->identity) ||
	       (!query->has_frame && has_stayed(codes->functions->heap, code, query->time));
}

static struct v8_return *return_slot(struct v8_codes *codes, uint64_t address)
{
	if (!codes->returns) {
		codes->returns = alloc_zeroed(1 << RETURN_BITS, sizeof(*codes->returns));
		codes->bytes += sizeof(*codes->returns) << RETURN_BITS;
	}
	return &codes->returns[address * 0x9e3779b97f4a7c15 >> (64 - RETURN_BITS)];
}

/* One look serves all the samples that came before it. */
static bool is_still_there(struct v8_codes *codes, struct v8_code *code, uint64_t time)
{
	struct v8_heap *heap = codes->functions->heap;
	struct v8_code_object now;

	if (time <= code->confirmed)
		return true;
	if (!v8_code_object_read(heap, code->start, &now) || now.size != code->size ||
	    now.kind != code->kind)
		return false;
	code->confirmed = codes->newest_sample;
	return true;
}

/* An addon may generate code too, and Node can copy its own into anonymous memory. */
static bool search_heap(struct v8_codes *codes, const struct v8_code_query *query,
			struct v8_code_object *found)
{
	uint64_t number = query->address / REGION;
	struct v8_foreign_region *region = &codes->foreign[number % ARRAY_SIZE(codes->foreign)];

	if (!query->has_frame && region->number == number && query->time < region->until)
		return false;

	enum v8_search result = v8_code_object_find(codes->functions->heap, query->address, found);

	if (result == V8_FOREIGN)
		*region = (struct v8_foreign_region){ .number = number,
						      .until = query->time + FOREIGN_LIFE };
	return result == V8_FOUND;
}

static struct v8_code *find(struct v8_codes *codes, const struct v8_code_query *query)
{
	struct v8_return *slot = query->is_return ? return_slot(codes, query->address) : NULL;
	bool has_returned =
		slot && slot->code && slot->address == query->address && !slot->code->is_displaced;
	struct v8_code *code = has_returned ? slot->code : recall(codes, query->address);
	struct v8_code_object now;

	if (code && !fits_sample(codes, code, query))
		code = NULL;
	if (code && has_returned)
		return code;
	if (!code || !is_still_there(codes, code, query->time)) {
		/* The code, or else its whole process, has gone since the sample. */
		if (!search_heap(codes, query, &now))
			return code && (code->function || !vm_read(&codes->functions->heap->memory,
								   code->start, &now, 1))
				       ? code
				       : NULL;
		code = read_code(codes, query, &now);
	}
	if (code && slot)
		*slot = (struct v8_return){ .address = query->address, .code = code };
	return code;
}

struct v8_code *v8_codes_find(struct v8_codes *codes, const struct v8_code_query *query)
{
	struct v8_code *code = find(codes, query);

	return code && code->kind > V8_CODE_BASELINE && code->first_read > query->time + LATE
		       ? NULL
		       : code;
}

static bool is_within(const struct v8_function *function, int32_t in_script)
{
	return in_script == V8_NOWHERE ||
	       (in_script >= function->extent.start && in_script <= function->extent.end);
}

size_t v8_code_calls(const struct v8_code *code, uint32_t offset, struct v8_call *out, size_t room)
{
	struct v8_position position = v8_positions_find(&code->positions, offset);
	/* With a link missing, only the function itself is sure. */
	struct v8_call unsure = { .function = code->function,
				  .in_script = V8_NOWHERE,
				  .hides_inlined = code->inlinings.count };
	size_t count = 0;

	for (; position.inlining != V8_NOWHERE; count++) {
		const struct v8_inlining *inlining =
			(size_t)position.inlining < code->inlinings.count
				? &code->inlinings.items[position.inlining]
				: NULL;

		if (count == room - 1 || !inlining || !inlining->function ||
		    !inlining->function->script ||
		    !is_within(inlining->function, position.in_script)) {
			*out = unsure;
			return 1;
		}
		out[count] = (struct v8_call){ .function = inlining->function,
					       .in_script = position.in_script };
		position = inlining->call;
	}
	if (!code->positions.sorted.count || !is_within(code->function, position.in_script)) {
		*out = unsure;
		return 1;
	}
	out[count] =
		(struct v8_call){ .function = code->function, .in_script = position.in_script };
	return count + 1;
}
