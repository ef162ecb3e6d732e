/*
 * Where one running JVM keeps things, from the tables that it exports for debuggers.
 *
 * Each process has its own, though the file is shared: a process can rewrite its tables.
 */
#pragma once

#include "base/cursor.h"
#include "runtimes/hotspot/build.h"
#include "vm/memory.h"

/* Every offset and size in a layout is below this, with room for a word. */
#define HOTSPOT_LARGEST_TYPE 1024
/* Those that are loaded late are below this, and each is read by itself. */
#define HOTSPOT_LARGEST_THREAD (16 * KIB)

/* A field that the release lacks is 0. */
struct hotspot_layout {
	unsigned release; /* 0 in a survey */

	/* The addresses of variables. */
	uint64_t code_heaps, only_code_heap;
	uint64_t interpreter;
	uint64_t call_stub_return;
	uint64_t java_heap;
	uint64_t counters_start, counters_top;
	uint64_t flags, flag_count;
	uint64_t thread_list, first_thread;
	uint64_t reference_base, reference_shift, class_base, class_shift;
	uint64_t z_globals, x_globals;
	/* The sizes of types that only some releases have, and that are never read. */
	uint64_t has_notifier, has_old_flags;

	/* Offsets and sizes. */
	uint64_t array_length, array_data;
	uint64_t heap_memory, heap_segments, heap_segment_shift;
	uint64_t space_start, space_end;
	uint64_t block_used, sizeof_block;
	uint64_t blob_name, blob_size, blob_frame_size, blob_frame_complete, blob_code, blob_data;
	uint64_t blob_oop_maps, oop_map_count;
	uint64_t blob_mutable_data, blob_mutable_size, blob_relocation_size;
	uint64_t nmethod_method, nmethod_id, nmethod_level, nmethod_stubs, nmethod_original_pc;
	uint64_t nmethod_deopt, nmethod_handle_deopt;
	uint64_t nmethod_metadata, nmethod_scopes, nmethod_pcs, nmethod_dependencies;
	uint64_t nmethod_immutable_data, nmethod_immutable_size, sizeof_nmethod;
	uint64_t pc_offset, pc_scope, sizeof_pc;
	uint64_t method_constant;
	uint64_t constant_pool, constant_size, constant_flags, constant_code_size;
	uint64_t constant_name, constant_signature, sizeof_constant;
	uint64_t pool_holder, pool_length, pool_source_file, sizeof_pool;
	uint64_t class_name, class_source_file;
	uint64_t symbol_length, symbol_body;
	uint64_t queue_buffer, queue_end;
	uint64_t codelet_size, codelet_description;
	uint64_t heap_collections;
	uint64_t flag_name, flag_value, sizeof_flag;
	uint64_t has_pointers; /* not 0 if a blob has those to its parts, in place of offsets */

	/* These are loaded late, as are the variables from `thread_list` on. */
	uint64_t list_length, list_threads;
	uint64_t thread_next, thread_stack_base, thread_stack_size, thread_object, thread_mounted;
	uint64_t thread_pending_monitor, thread_owner_id, thread_lock_stack;
	uint64_t lock_stack_top, lock_stack_base;
	uint64_t monitor_owner, monitor_object, monitor_stack_locker;
	uint64_t class_super, class_size, class_constants, class_methods, class_next;
	uint64_t class_fields, class_field_count, class_field_stream;
	uint64_t class_loader, loader_classes;
	uint64_t z_bad_mask, z_shift, z_old_bad_mask, x_bad_mask;
};

enum hotspot_layout_state {
	LAYOUT_AWAITED, /* the JVM has not started yet */
	LAYOUT_UNKNOWN, /* the error says why */
	LAYOUT_KNOWN,
};

enum hotspot_layout_state hotspot_layout_load(struct hotspot_layout *layout,
					      struct vm_memory *memory,
					      const struct hotspot_build *build, uint64_t bias,
					      struct error *error);

/* Adds what it has on threads, locks and Java objects, which most profiles never need. */
void hotspot_layout_load_late(struct hotspot_layout *layout, struct vm_memory *memory,
			      const struct hotspot_build *build, uint64_t bias);

/* Takes whatever a JVM describes, even one that cannot be read. That is enough for its flags. */
void hotspot_layout_survey(struct hotspot_layout *layout, struct vm_memory *memory,
			   const uint64_t exports[EXPORT_COUNT]);

enum hotspot_need {
	NEEDED,
	NOT_NEEDED,
	NEEDED_WITH, /* some other member */
	NEEDED_WITHOUT,
	LOADED_LATE, /* whoever uses it checks that it is there */
};

/* One thing that a layout takes from the tables. */
struct hotspot_field {
	const char *type;
	const char *name; /* NULL for the type's size */
	size_t member;	  /* its offset in the layout */
	enum hotspot_need need;
	size_t other;
	size_t skip; /* the bytes of the field that come before what is wanted */
};

/* Returns NULL after the last. */
const struct hotspot_field *hotspot_field_at(size_t index);

/* Gives 0 for a field that is outside the bytes. */
static inline uint64_t hotspot_field_in(struct cursor bytes, uint64_t offset, size_t size)
{
	cursor_take(&bytes, offset);
	return cursor_unsigned(&bytes, size);
}

/* A C string, cut to fit. Gives an empty one if it cannot be read. */
static inline void hotspot_read_text(struct vm_memory *memory, uint64_t address, char *out,
				     size_t size)
{
	out[vm_read_some(memory, address, out, size - 1)] = '\0';
}
