#include "runtimes/v8/code.h"

#include "base/cleanup.h"
#include "base/cursor.h"
#include "runtimes/v8/maglev.h"

#define MOST_INLININGS 1024
#define MOST_LITERALS 8192
#define INLINING_SIZE 16
#define REGION (256 * KIB)
#define FOREIGN_LIFE (5 * SECOND)
/* This long after a sample, its function may have been optimised anew at the same address. */
#define LATE (400 * MILLISECOND)
/* Code that has been idle for that long does not run, die and get replaced as fast as this. */
#define PROMPT (25 * MILLISECOND)

struct inlined {
	struct v8_function *function;
	uint64_t time; /* when it was seen at its pointer */
};

/* The numbers alone are not enough: behind a DebugInfo, every script seems to have the same id. */
static bool is_candidate(struct v8_scripts *scripts, const struct v8_code_query *query,
			 struct v8_code *code)
{
	for (size_t i = 0; i < query->count; i++) {
		const struct v8_identity *candidate = query->candidates[i];

		if (v8_code_is_of(code, candidate) &&
		    (candidate->script_place == code->script_place ||
		     v8_function_find(scripts, candidate) == code->function)) {
			code->script_place = candidate->script_place;
			return true;
		}
	}
	return false;
}

static void set_owner(struct v8_code *code, const struct v8_identity *owner)
{
	code->script_id = owner->script_id;
	code->script_place = owner->script_place;
	code->literal = owner->literal;
}

/* Baseline code does not say whose it is, but its function points to it. */
static bool read_baseline(struct v8_codes *codes, const struct v8_code_query *query,
			  const struct v8_object *object, struct v8_code *code)
{
	struct v8_heap *heap = codes->scripts->heap;
	const struct v8_identity *owner = NULL;
	struct v8_object shared, bytecode;

	for (size_t i = 0; i < query->count && !code->function; i++) {
		owner = query->candidates[i];
		if (v8_shared_read(heap, owner, &shared) &&
		    v8_field(&shared, V8_SHARED_DATA) == object->pointer)
			code->function = v8_function_find(codes->scripts, owner);
	}
	if (!code->function)
		return false;
	set_owner(code, owner);
	if (!codes->sizes || !v8_shared_bytecode(heap, &shared, &bytecode))
		return true;
	code->positions =
		v8_positions_read_baseline(heap, v8_field(object, heap->layout->code_positions),
					   &bytecode, code->function->extent.start, codes->sizes);
	if (v8_is_alive(codes->scripts, owner))
		v8_positions_audit(heap, V8_AUDIT_BASELINE_LINES, &code->positions, &bytecode);
	else
		v8_positions_deinit(&code->positions);
	return true;
}

/* What a pointer led to is believed too briefly for another function to become hot there. */
static struct v8_function *find_inlined(struct v8_scripts *scripts, uint64_t pointer,
					const struct v8_identity *owner)
{
	struct v8_heap *heap = scripts->heap;
	struct vm *vm = scripts->vm;
	const uint64_t key[] = { pointer, (uintptr_t)v8_loaded_find(scripts, owner) };
	struct inlined *known = vm_cache_find(&vm->cache, V8_INLINED_KEY, key, sizeof(key));
	struct inlined read = { .time = clock_now(vm->context->clock) };
	struct v8_object shared;

	if (known && read.time < known->time + LATE)
		return known->function;
	if (!v8_read_typed(heap, pointer, heap->layout->types.shared, &shared))
		return NULL;

	struct v8_identity identity = v8_shared_identity(heap, &shared, owner);

	read.function = v8_function_find(scripts, &identity);
	if (read.function && known)
		*known = read;
	else if (read.function)
		vm_cache_add(&vm->cache, V8_INLINED_KEY, key, sizeof(key), &read, sizeof(read));
	return read.function;
}

static bool read_inlinings(struct v8_scripts *scripts, const struct v8_object *deopt_data,
			   const struct v8_identity *owner, struct v8_code *code)
{
	struct v8_heap *heap = scripts->heap;
	struct v8_object array;

	if (!v8_smi(v8_element(heap, deopt_data, heap->layout->deopt_inlined_count)))
		return true;

	CLEANUP(v8_bytes_deinit)
	struct v8_bytes table =
		v8_read_bytes(heap, v8_element(heap, deopt_data, heap->layout->deopt_inlinings));

	if (!table.size || table.size % INLINING_SIZE ||
	    !v8_read_array(heap, v8_element(heap, deopt_data, heap->layout->deopt_literals),
			   &array))
		return false;

	size_t count = MIN((uint32_t)v8_smi_field(&array, V8_ARRAY_LENGTH), MOST_LITERALS),
	       found = 0;
	AUTO_FREE uint64_t *literals = vm_read_copy(heap->memory, array.pointer - 1 + V8_ARRAY_DATA,
						    count * sizeof(*literals));

	/* A live function's code can be dead, and its arrays be some other code's by now. */
	while (literals && found < count && v8_strengthen(literals[found]) != owner->shared)
		found++;
	if (!literals || found == count)
		return false;
	for (size_t i = 0; i < MIN(table.size / INLINING_SIZE, MOST_INLININGS); i++) {
		struct cursor entry = cursor_over(table.data + i * INLINING_SIZE, INLINING_SIZE);
		struct v8_inlining inlining = { .function = code->function,
						.call = v8_position_unpack(cursor_u64(&entry)) };
		int32_t literal = (int32_t)cursor_u32(&entry);

		if (literal >= 0)
			inlining.function =
				(size_t)literal < count
					? find_inlined(scripts, v8_strengthen(literals[literal]),
						       owner)
					: NULL;
		*array_add(&code->inlinings) = inlining;
	}
	return true;
}

static bool read_deopt_data(struct v8_scripts *scripts, uint64_t sampled,
			    const struct v8_code_object *found, struct v8_object *deopt_data,
			    struct v8_object *shared)
{
	struct v8_heap *heap = scripts->heap;
	const struct v8_layout *layout = heap->layout;
	bool is_array =
		v8_read_array(heap, v8_field(&found->object, layout->code_deopt_data), deopt_data);

	/* V8 empties it as it deoptimises the code. */
	if (is_array && !v8_smi_field(deopt_data, V8_ARRAY_LENGTH))
		return false;
	if (v8_read_typed(heap, is_array ? v8_element(heap, deopt_data, layout->deopt_shared) : 0,
			  layout->types.shared_wrapper, shared))
		v8_read_object(heap, v8_field(shared, V8_WRAPPED_SHARED), shared);
	if (shared->type == layout->types.shared)
		return v8_audit_count(&heap->audit, V8_AUDIT_OPTIMISED_CODE, true);
	/* After a late sample, the code may only have died. */
	if (clock_now(scripts->vm->context->clock) < sampled + PROMPT)
		v8_audit_count(&heap->audit, V8_AUDIT_OPTIMISED_CODE, false);
	return false;
}

static bool read_optimised(struct v8_scripts *scripts, const struct v8_code_query *query,
			   const struct v8_code_object *found, struct v8_code *code)
{
	struct v8_heap *heap = scripts->heap;
	const struct v8_layout *layout = heap->layout;
	struct v8_object deopt_data, shared;

	if (!query->count || !read_deopt_data(scripts, query->time, found, &deopt_data, &shared))
		return false;

	struct v8_identity owner = v8_shared_identity(heap, &shared, query->candidates[0]);

	set_owner(code, &owner);
	code->function = v8_function_find(scripts, &owner);
	if (!code->function || !is_candidate(scripts, query, code))
		return false;
	code->compilation = v8_element(heap, &deopt_data, layout->deopt_id);
	code->positions = v8_positions_read(heap, v8_field(&found->object, layout->code_positions),
					    found->size);
	if (!code->positions.sorted.count && found->kind == V8_CODE_MAGLEV &&
	    layout->has_maglev_deopts)
		code->positions = v8_maglev_read_calls(heap, found);
	if (!read_inlinings(scripts, &deopt_data, &owner, code) || !v8_is_alive(scripts, &owner))
		return false;
	if (found->kind == V8_CODE_TURBOFAN)
		v8_audit_count(&heap->audit, V8_AUDIT_OPTIMISED_LINES,
			       code->positions.sorted.count);
	return true;
}

static struct v8_code *read_code(struct v8_codes *codes, const struct v8_code_query *query,
				 const struct v8_code_object *found)
{
	struct vm *vm = codes->scripts->vm;
	struct v8_code read = { vm_code_make(vm, VM_MACHINE_CODE, found->start, found->size),
				query->tid };
	bool is_read = found->kind < V8_CODE_BASELINE ||
		       (found->kind == V8_CODE_BASELINE
				? read_baseline(codes, query, &found->object, &read)
				: read_optimised(codes->scripts, query, found, &read));

	if (!is_read) {
		v8_positions_deinit(&read.positions);
		array_free(&read.inlinings);
		return NULL;
	}
	read.code.kind = found->kind;
	read.first_read = clock_now(vm->context->clock);
	if (found->kind > V8_CODE_BASELINE)
		read.sure_from = clock_before(read.first_read, LATE);
	else if (!read.function && found->kind != V8_CODE_TRAMPOLINE)
		read.sure_from = read.first_read;
	read.confirmed = codes->began;
	read.header = found->header;
	vm_cache_keep(&vm->cache, &read.positions.sorted);
	vm_cache_keep(&vm->cache, &read.inlinings);

	struct v8_code *code = arena_copy(&vm->cache.arena, &read, sizeof(read));

	vm_codes_add(&vm->codes, &code->code);
	return code;
}

static bool has_same_shape(const struct v8_code *code, const struct v8_code_object *now)
{
	return now->start == code->code.start && now->size == code->code.size &&
	       now->kind == code->code.kind;
}

static bool is_same_code(struct v8_heap *heap, const struct v8_code *code,
			 const struct v8_code_object *now)
{
	struct v8_object deopt_data;

	if (!has_same_shape(code, now))
		return false;
	return now->kind <= V8_CODE_BASELINE ||
	       (v8_read_array(heap, v8_field(&now->object, heap->layout->code_deopt_data),
			      &deopt_data) &&
		v8_element(heap, &deopt_data, heap->layout->deopt_id) == code->compilation);
}

/* Code that was read before the sample, and is still there, was there for the sample too. */
static bool has_stayed(struct v8_heap *heap, const struct v8_code *code, uint64_t time)
{
	struct v8_code_object now;

	return code->code.kind > V8_CODE_BASELINE && code->first_read <= time &&
	       v8_code_object_read(heap, code->code.start, &now) && is_same_code(heap, code, &now);
}

static bool fits_sample(const struct v8_codes *codes, struct v8_code *code,
			const struct v8_code_query *query)
{
	if (code->tid != query->tid)
		return false;
	return !code->function || is_candidate(codes->scripts, query, code) ||
	       (!query->has_frame && has_stayed(codes->scripts->heap, code, query->time));
}

/* One look serves all the samples that came before it. */
static bool is_still_there(struct v8_codes *codes, struct v8_code *code, uint64_t time)
{
	struct v8_heap *heap = codes->scripts->heap;
	struct v8_code_object now;

	if (time <= code->confirmed)
		return true;
	/* The header changes too when the collector moves what it points to. */
	if (v8_code_header_read(heap, code->code.start) != code->header) {
		if (!v8_code_object_read(heap, code->code.start, &now) ||
		    !is_same_code(heap, code, &now))
			return false;
		code->header = now.header;
	}
	code->confirmed = codes->began;
	return true;
}

/* An addon may generate code too, and Node can copy its own into anonymous memory. */
static bool search_heap(struct v8_codes *codes, const struct v8_code_query *query,
			struct v8_code_object *found)
{
	uint64_t number = query->where->address / REGION;
	struct v8_foreign_region *region = &codes->foreign[number % ARRAY_SIZE(codes->foreign)];

	if (!query->has_frame && region->number == number && query->time < region->until)
		return false;

	enum v8_search result =
		v8_code_object_find(codes->scripts->heap, query->where->address, found);

	if (result == V8_FOREIGN)
		*region = (struct v8_foreign_region){ .number = number,
						      .until = query->time + FOREIGN_LIFE };
	return result == V8_FOUND;
}

/* `old` is the code that was there and fits the sample; or NULL. */
static struct v8_code *find_afresh(struct v8_codes *codes, const struct v8_code_query *query,
				   struct v8_code *old)
{
	struct v8_code_object now;

	cached_pc_set_code(query->where, NULL);
	/* The code, or else its whole process, has gone since the sample. */
	if (!search_heap(codes, query, &now))
		return old && (old->function ||
			       !vm_read(codes->scripts->heap->memory, old->code.start, &now, 1))
			       ? old
			       : NULL;

	struct v8_code *code = read_code(codes, query, &now);

	/* Its tables are being moved, or another function has taken its place since the sample. */
	if (!code)
		return old && has_same_shape(old, &now) ? old : NULL;
	/* The sample may be of either, and they have other positions. */
	if (old && old->function && old->function == code->function)
		code->sure_from =
			code->first_read - (query->time < old->confirmed + LATE ? 0 : PROMPT);
	cached_pc_set_code(query->where, &code->code);
	return code;
}

static struct v8_code *find(struct v8_codes *codes, const struct v8_code_query *query)
{
	const struct cached_pc *where = query->where;
	struct vm *vm = codes->scripts->vm;
	struct vm_code *cached = vm_cached_code(vm, where),
		       *known = cached ?: vm_codes_find(&vm->codes, where->address);
	struct v8_code *code = known && known->kind >= V8_CODE_OTHER
				       ? CONTAINER_OF(known, struct v8_code, code)
				       : NULL;

	if (!code || !fits_sample(codes, code, query))
		return find_afresh(codes, query, NULL);
	/* No two compilations of one function will both have a call that returns to one address. */
	if (cached && where->is_return)
		return code;
	if (!is_still_there(codes, code, query->time))
		return find_afresh(codes, query, code);
	cached_pc_set_code(where, &code->code);
	return code;
}

struct v8_code *v8_codes_find(struct v8_codes *codes, const struct v8_code_query *query)
{
	struct v8_code *code = find(codes, query);

	/* A stub that is newer than a sample cannot be what ran in a function's frame. */
	return code && query->time < code->sure_from && (code->function || query->has_frame) ? NULL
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
