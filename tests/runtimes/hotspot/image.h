/*
 * The memory of a made-up JVM of any release, for the unit tests and the fuzzer.
 *
 * It has an interpreter, a blob of stubs, and a compiled Shop.outer that has inlined Shop.inner.
 */
#pragma once

#include "runtimes/hotspot/layout.h"
#include "unit/vm_scene.h"

#define IMAGE_START 0x100000
#define IMAGE_SIZE (40 * KIB)
#define IMAGE_CODE_SIZE (2 * KIB)
#define IMAGE_SEGMENT_SHIFT 7
#define IMAGE_BLOB_SIZE 512
#define IMAGE_BLOB_CODE 192 /* where a blob's code starts */
#define IMAGE_BLOB_DATA 320
#define IMAGE_FRAME_SIZE 32
#define IMAGE_INLINED_END 40 /* the offset up to which the compiled code is in Shop.inner */

/* The code heap comes first, then the other objects, and last the tables. */
struct image {
	uint8_t bytes[IMAGE_SIZE];
	uint64_t top;
	uint64_t objects_end;
	struct hotspot_build *build;
	struct hotspot_layout layout;
	uint64_t interpreter, stubs, compiled; /* blobs */
	uint64_t class, main, main_bytecode;
	uint64_t collections;		    /* of any kind: the heap's own count */
	uint64_t unloadings, collectors[3]; /* in hsperfdata */
	uint64_t heap;			    /* of code */
	uint64_t safepoints;		    /* their count: the compiled code has two positions */
	uint64_t uses_graal;
	uint64_t watched; /* an address, at which reads are counted */
	unsigned watched_reads;
};

// clang-format off
static const struct hotspot_layout image_offsets = {
	.array_data = 8,
	.heap_segments = 16, .heap_segment_shift = 32, .space_end = 8,
	.block_used = 8, .sizeof_block = 16,
	.blob_size = 8, .blob_frame_size = 12, .blob_code = 16, .blob_frame_complete = 24,
	.blob_data = 28, .blob_mutable_data = 32, .blob_mutable_size = 40,
	.blob_relocation_size = 44,
	.nmethod_method = 48, .nmethod_id = 56, .nmethod_level = 60, .nmethod_stubs = 64,
	.nmethod_original_pc = 68, .nmethod_deopt = 72, .nmethod_handle_deopt = 80,
	.nmethod_scopes = 88, .nmethod_metadata = 96, .nmethod_pcs = 100,
	.nmethod_dependencies = 104, .nmethod_immutable_size = 108, .nmethod_immutable_data = 112,
	.blob_oop_maps = 120, .sizeof_nmethod = 128, .flag_value = 8, .sizeof_flag = 16,
	.pc_scope = 4, .sizeof_pc = 8,
	.constant_size = 8, .constant_flags = 12, .constant_code_size = 14, .constant_name = 16,
	.constant_signature = 18, .sizeof_constant = 24,
	.pool_length = 8, .pool_source_file = 12, .sizeof_pool = 16,
	.class_source_file = 8, .symbol_length = 2, .symbol_body = 4,
	.queue_end = 8, .codelet_description = 8,
	.list_threads = 8, .thread_next = 8, .thread_stack_base = 16, .thread_stack_size = 24,
	.thread_object = 32, .thread_mounted = 32, .thread_pending_monitor = 40,
	.thread_owner_id = 48, .thread_lock_stack = 56, .lock_stack_base = 8,
	.monitor_owner = 8, .monitor_object = 16, .monitor_stack_locker = 24,
	.class_super = 16, .class_next = 16, .class_size = 24, .class_field_count = 28,
	.class_constants = 32, .class_fields = 40, .class_field_stream = 40, .class_methods = 48,
	.class_loader = 56,
};
// clang-format on

static inline size_t image_read(void *source, uint64_t address, void *out, size_t size)
{
	struct image *image = source;

	image->watched_reads += image->watched && address == image->watched;
	return vm_scene_read(image->bytes, IMAGE_SIZE, IMAGE_START, address, out, size);
}

static inline void image_copy(struct image *image, uint64_t address, const void *bytes, size_t size)
{
	memcpy(image->bytes + (address - IMAGE_START), bytes, size);
}

static inline void image_put(struct image *image, uint64_t address, uint64_t value, size_t size)
{
	image_copy(image, address, &value, size);
}

static inline uint64_t image_take(struct image *image, size_t size)
{
	uint64_t address = image->top;

	image->top += ALIGN_UP(size, WORD_SIZE);
	return address;
}

static inline uint64_t image_add(struct image *image, const void *bytes, size_t size)
{
	image_copy(image, image->top, bytes, size);
	return image_take(image, size);
}

#define IMAGE_WORDS(image, ...) \
	image_add(image, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

static inline uint64_t image_add_text(struct image *image, const char *text)
{
	return image_add(image, text, strlen(text) + 1);
}

static inline uint64_t image_add_symbol(struct image *image, const char *text)
{
	const struct hotspot_layout *at = &image->layout;
	uint64_t symbol = image_take(image, at->symbol_body + strlen(text));

	image_put(image, symbol + at->symbol_length, strlen(text), 2);
	image_copy(image, symbol + at->symbol_body, text, strlen(text));
	return symbol;
}

/* Its 8 bytecodes are on `line`, and from the fifth, which is a call, on the next. */
static inline uint64_t image_add_method(struct image *image, const char *name, uint8_t line)
{
	const struct hotspot_layout *at = &image->layout;
	uint64_t symbols[] = { image_add_symbol(image, name), image_add_symbol(image, "()V"),
			       image_add_symbol(image, "Shop.java") };
	uint64_t pool = IMAGE_WORDS(image, image->class, 4 | 3ULL << 32, 0, symbols[0], symbols[1],
				    symbols[2]);
	uint64_t constant = IMAGE_WORDS(image, pool, 5, 0, 0xb8ULL << 32, line | (4 << 3 | 1) << 8);

	image_put(image, constant + at->constant_flags, 1, 1);
	image_put(image, constant + at->constant_code_size, 8, 2);
	image_put(image, constant + at->constant_name, 1, 2);
	image_put(image, constant + at->constant_signature, 2, 2);
	image->main_bytecode = constant + at->sizeof_constant;
	return IMAGE_WORDS(image, constant);
}

static inline void image_put_place(struct image *image, uint64_t blob, uint64_t field,
				   uint64_t offset)
{
	image_put(image, blob + field, image->layout.has_pointers ? blob + offset : offset,
		  WORD_SIZE);
}

static inline uint64_t image_add_blob(struct image *image, uint64_t map, size_t index,
				      const char *name)
{
	const struct hotspot_layout *at = &image->layout;
	const size_t segments = IMAGE_BLOB_SIZE >> IMAGE_SEGMENT_SHIFT;
	uint64_t block = IMAGE_START + index * IMAGE_BLOB_SIZE, blob = block + at->sizeof_block;

	for (size_t i = 0; i < segments; i++)
		image_put(image, map + index * segments + i, i, 1);
	image_put(image, block + at->block_used, 1, 1);
	image_put(image, blob + at->blob_name, image_add_text(image, name), WORD_SIZE);
	image_put(image, blob + at->blob_size, IMAGE_BLOB_SIZE - at->sizeof_block, 4);
	image_put(image, blob + at->blob_data, IMAGE_BLOB_DATA, 4);
	image_put_place(image, blob, at->blob_code, IMAGE_BLOB_CODE);
	return blob;
}

static inline void image_add_scopes(struct image *image, uint64_t outer, uint64_t inner)
{
	const struct hotspot_layout *at = &image->layout;
	const uint32_t positions[] = { 0, 0, IMAGE_INLINED_END, 4, 80, 1 };
	/* After a spare byte, each has its caller, its method and its bytecode. */
	uint8_t stream[8] = { 0, 0, 1, 5, 1, 2, 1 };
	uint64_t blob = image->compiled, data = blob + IMAGE_BLOB_DATA;

	for (size_t i = 0; i < sizeof(stream); i++)
		stream[i] += at->release >= 20;
	image_copy(image, data, (uint64_t[]){ outer, inner }, 16);
	image_copy(image, data + 16, stream, sizeof(stream));
	image_copy(image, data + 24, positions, sizeof(positions));
	image_copy(image, data + 48, stream, sizeof(stream));
	image_put(image, blob + at->nmethod_pcs, IMAGE_BLOB_DATA + 24, 4);
	image_put(image, blob + at->nmethod_metadata, at->release < 23 ? IMAGE_BLOB_DATA : 0, 4);
	image_put(image, blob + at->nmethod_dependencies, IMAGE_BLOB_DATA + 48, 4);
	image_put_place(image, blob, at->nmethod_scopes,
			IMAGE_BLOB_DATA + (at->release < 23 ? 16 : 48));
	image_put(image, blob + at->nmethod_immutable_data, blob, WORD_SIZE);
	image_put(image, blob + at->nmethod_immutable_size, IMAGE_BLOB_DATA + 56, 4);
	image_put(image, blob + at->blob_mutable_data, data, WORD_SIZE);
	image_put(image, blob + at->blob_mutable_size, 16, 4);
}

static inline void image_add_compiled(struct image *image, uint64_t map)
{
	const struct hotspot_layout *at = &image->layout;
	uint64_t outer = image_add_method(image, "outer", 3);
	uint64_t blob = image->compiled = image_add_blob(image, map, 2, "nmethod");

	memset(image->bytes + (blob + IMAGE_BLOB_CODE - IMAGE_START), 0x90, 96); /* nop */
	image->safepoints = IMAGE_WORDS(image, 1);
	image_put(image, blob + at->blob_oop_maps, image->safepoints, WORD_SIZE);
	image_put(image, blob + at->blob_frame_size, IMAGE_FRAME_SIZE / WORD_SIZE, 4);
	image_put(image, blob + at->nmethod_method, outer, WORD_SIZE);
	image_put(image, blob + at->nmethod_id, 7, 4);
	image_put(image, blob + at->nmethod_level, 4, 1);
	image_put(image, blob + at->nmethod_stubs, IMAGE_BLOB_CODE + 96, 4);
	image_put_place(image, blob, at->nmethod_deopt, IMAGE_BLOB_CODE + 100);
	image_add_scopes(image, outer, image_add_method(image, "inner", 6));
	/* Shop.inner calls nothing. */
	image_put(image, image->main_bytecode + 4, 0, 1);
}

static inline void image_add_routines(struct image *image, uint64_t map)
{
	image->interpreter = image_add_blob(image, map, 0, "Interpreter");
	image->stubs = image_add_blob(image, map, 1, "StubRoutines (continuation stubs)");

	uint64_t codelet = image->interpreter + IMAGE_BLOB_CODE;
	uint64_t stub = image->stubs + IMAGE_BLOB_CODE, name = image_add_text(image, "arraycopy");
	uint64_t description = image_add_text(image, "method entry point");

	/* The last word is push rbp; mov rbp, rsp. */
	image_copy(image, codelet, (uint64_t[]){ 32, description, 0xec8b4855 }, 24);

	uint64_t queue = IMAGE_WORDS(image, codelet, 32);
	uint64_t first = image->layout.release == 8
				 ? IMAGE_WORDS(image, 0, 0, name, 1, stub + 64, stub + 96)
				 : IMAGE_WORDS(image, 0, 0, name, stub + 64, stub + 96);

	image->layout.interpreter = IMAGE_WORDS(image, queue);
	image->layout.call_stub_return = IMAGE_WORDS(image, stub + 16);
	image->build->stub_list = IMAGE_WORDS(image, first);
	image->build->sought_stub_list = true;
}

static inline uint64_t image_add_counter(struct image *image, const char *name)
{
	uint64_t entry = image_take(image, 64);

	image_put(image, entry + 16, 56, 4);
	image_copy(image, entry + 20, name, strlen(name) + 1);
	return entry + 56;
}

static inline void image_add_counters(struct image *image)
{
	uint64_t start = image->top;

	image->unloadings = image_add_counter(image, "java.cls.unloadedClasses");
	image->collectors[0] = image_add_counter(image, "sun.gc.collector.0.invocations");
	image->collectors[1] = image_add_counter(image, "sun.gc.collector.1.invocations");
	image->collectors[2] = image_add_counter(image, "sun.gc.collector.2.invocations");
	image->layout.counters_top = IMAGE_WORDS(image, image->collectors[2] + WORD_SIZE);
	image->layout.counters_start = IMAGE_WORDS(image, start);
	image->collections = IMAGE_WORDS(image, 0);
	image->layout.java_heap = IMAGE_WORDS(image, image->collections);
}

static inline void image_add_flags(struct image *image)
{
	uint64_t name = image_add_text(image, "UseJVMCICompiler");

	image->uses_graal = IMAGE_WORDS(image, 0);

	uint64_t flags = IMAGE_WORDS(image, 0, 0, name, image->uses_graal);

	image->layout.flags = IMAGE_WORDS(image, flags);
	image->layout.flag_count = IMAGE_WORDS(image, 2);
}

/* The fields that only some releases have. With no name, that holds for all of the type's. */
// clang-format off
static const struct image_span {
	const char *type, *name;
	unsigned first, last;
} image_spans[] = {
	{ "Flag", NULL, 8, 10 }, { "JVMFlag", NULL, 11 }, { "NotificationThread", NULL, 14 },
	{ "CodeCache", "_heap", 8, 8 }, { "CodeCache", "_heaps", 9 },
	{ "GenericGrowableArray", NULL, 8, 15 }, { "GrowableArrayBase", NULL, 16 },
	{ "OopMapSet", NULL, 8, 14 }, { "ImmutableOopMapSet", NULL, 9 },
	{ "CodeBlob", "_code_begin", 9, 22 }, { "CompiledMethod", NULL, 9, 22 },
	{ "CodeBlob", "_code_offset", 8, 8 }, { "CodeBlob", "_code_offset", 23 },
	{ "nmethod", "_method", 8, 8 }, { "nmethod", "_method", 23 },
	{ "nmethod", "_scopes_data_offset", 8, 8 }, { "nmethod", "_scopes_data_offset", 23 },
	{ "CodeBlob", "_mutable_data", 25 }, { "CodeBlob", "_mutable_data_size", 25 },
	{ "nmethod", "_immutable_data", 23 }, { "nmethod", "_immutable_data_size", 23 },
	{ "nmethod", "_metadata_offset", 8, 24 }, { "nmethod", "_dependencies_offset", 8, 22 },
	{ "nmethod", "_deoptimize_offset", 8, 8 }, { "nmethod", "_deoptimize_mh_offset", 8, 8 },
	{ "nmethod", "_deopt_handler_offset", 23, 25 },
	{ "nmethod", "_deopt_mh_handler_offset", 23, 25 },
	{ "nmethod", "_deopt_handler_entry_offset", 26 },
	{ "ConstMethod", "_flags", 8, 20 }, { "ConstMethod", "_flags._flags", 21 },
	{ "InstanceKlass", "_source_file_name_index", 8, 14 },
	{ "ConstantPool", "_source_file_name_index", 15 },
	{ "InstanceKlass", "_fieldinfo_stream", 21 }, { "ThreadsSMRSupport", NULL, 12 },
	{ "JavaThread", "_lock_stack", 21 }, { "JavaThread", "_monitor_owner_id", 24 },
	{ "Symbol", "_length", 8, 11 }, { "Symbol", "_length_and_refcount", 12, 14 },
	{ "Symbol", "_length", 15 },
};
// clang-format on

static inline bool image_has_field(unsigned release, const struct hotspot_field *field)
{
	bool is_listed = false;

	for (size_t i = 0; i < ARRAY_SIZE(image_spans); i++) {
		const struct image_span *span = &image_spans[i];

		if (strcmp(span->type, field->type) != 0 ||
		    (span->name && strcmp(span->name, field->name ?: "") != 0))
			continue;
		if (release >= span->first && release <= (span->last ?: release))
			return true;
		is_listed = true;
	}
	return !is_listed;
}

/* An entry has a type's name, a field's name, and one column for any number. */
static inline uint64_t image_add_table(struct image *image, bool is_types)
{
	uint64_t table = image_take(image, 4 * KIB), entry = table;
	const struct hotspot_field *field;

	for (size_t i = 0; (field = hotspot_field_at(i)); i++) {
		uint64_t columns[3] = { 0 };

		if (is_types != !field->name || !image_has_field(image->layout.release, field))
			continue;
		columns[0] = image_add_text(image, field->type);
		columns[1] = image_add_text(image, field->name ?: "");
		memcpy(&columns[2], (const char *)&image->layout + field->member, WORD_SIZE);
		columns[2] -= field->name && !strcmp(field->name, "_length_and_refcount") ? 2 : 0;
		image_copy(image, entry, columns, sizeof(columns));
		entry += sizeof(columns);
	}
	return table;
}

static inline void image_add_tables(struct image *image)
{
	uint64_t values[EXPORT_COUNT] = {
		[EXPORT_FIELD_STRIDE] = 24,  [EXPORT_FIELD_NAME] = 8,	[EXPORT_FIELD_OFFSET] = 16,
		[EXPORT_FIELD_ADDRESS] = 16, [EXPORT_TYPE_STRIDE] = 24, [EXPORT_TYPE_SIZE] = 16,
	};

	image->objects_end = image->top;
	values[EXPORT_FIELDS] = image_add_table(image, false);
	values[EXPORT_TYPES] = image_add_table(image, true);
	for (size_t i = 0; i < EXPORT_COUNT; i++)
		image->build->exports[i] = IMAGE_WORDS(image, values[i]);
}

/* `image` must be zeroed. It lacks its tables, so that more objects can be added first. */
static inline void image_init(struct image *image, struct hotspot_build *build, unsigned release)
{
	image->build = build;
	image->layout = image_offsets;
	image->layout.release = image->build->release = release;
	image->layout.has_pointers = release > 8 && release < 23 ? image_offsets.blob_code : 0;
	image->top = IMAGE_START + IMAGE_CODE_SIZE;

	uint64_t map = IMAGE_WORDS(image, UINT64_MAX, UINT64_MAX);
	uint64_t heap = IMAGE_WORDS(image, IMAGE_START, IMAGE_START + IMAGE_CODE_SIZE, map, 0,
				    IMAGE_SEGMENT_SHIFT);
	uint64_t items = IMAGE_WORDS(image, heap), heaps = IMAGE_WORDS(image, 1, items);
	uint64_t class_name = image_add_symbol(image, "a/Shop");

	image->heap = heap;
	image->layout.only_code_heap = items;
	image->layout.code_heaps = IMAGE_WORDS(image, heaps);
	image->class = IMAGE_WORDS(image, class_name, 3);
	image_add_routines(image, map);
	image_add_compiled(image, map);
	image->main = image_add_method(image, "main", 1);
	image_add_counters(image);
	image_add_flags(image);
}
