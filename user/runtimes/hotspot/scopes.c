#include "runtimes/hotspot/scopes.h"

#include "base/cleanup.h"

#define LARGEST_PART (4 * MIB)

struct extent {
	uint64_t start, end;
};

struct parts {
	struct extent pcs, stream, metadata;
};

/* Up to JDK 22, the parts follow the code. */
static struct parts locate_inner_parts(const struct hotspot_layout *layout, uint64_t address,
				       const struct hotspot_object *header)
{
	uint64_t pcs = address + hotspot_field(header, layout->nmethod_pcs, 4);
	uint64_t stream = hotspot_place_in_blob(layout, address, header, layout->nmethod_scopes);

	return (struct parts){
		{ pcs, address + hotspot_field(header, layout->nmethod_dependencies, 4) },
		{ stream, pcs },
		{ address + hotspot_field(header, layout->nmethod_metadata, 4), stream },
	};
}

/* In JDK 23 and 24, this part alone is still in the blob. */
static struct extent locate_metadata(const struct hotspot_layout *layout, uint64_t address,
				     const struct hotspot_object *header)
{
	if (!layout->blob_mutable_data)
		return (struct extent){ address + hotspot_field(header, layout->blob_data, 4) +
						hotspot_field(header, layout->nmethod_metadata, 2),
					address + hotspot_field(header, layout->blob_size, 4) };

	uint64_t mutable = hotspot_field(header, layout->blob_mutable_data, WORD_SIZE);

	return (struct extent){ mutable + hotspot_field(header, layout->blob_relocation_size, 4),
				mutable + hotspot_field(header, layout->blob_mutable_size, 4) };
}

static struct parts locate_parts(const struct hotspot_layout *layout, uint64_t address,
				 const struct hotspot_object *header)
{
	if (!layout->nmethod_immutable_data)
		return locate_inner_parts(layout, address, header);

	uint64_t immutable = hotspot_field(header, layout->nmethod_immutable_data, WORD_SIZE);
	uint64_t stream = immutable + hotspot_field(header, layout->nmethod_scopes, 4);

	return (struct parts){
		{ immutable + hotspot_field(header, layout->nmethod_pcs, 4), stream },
		{ stream, immutable + hotspot_field(header, layout->nmethod_immutable_size, 4) },
		locate_metadata(layout, address, header),
	};
}

static void *read_part(struct hotspot_jvm *jvm, struct extent part)
{
	return part.end - part.start <= LARGEST_PART
		       ? vm_read_kept(jvm->vm, part.start, part.end - part.start)
		       : NULL;
}

bool hotspot_scopes_read(struct hotspot_scopes *scopes, struct hotspot_jvm *jvm, uint64_t address,
			 const struct hotspot_object *header)
{
	const struct hotspot_layout *layout = &jvm->layout;
	struct parts parts = locate_parts(layout, address, header);
	size_t size = parts.pcs.end - parts.pcs.start;
	AUTO_FREE uint8_t *pcs =
		size <= LARGEST_PART ? vm_read_copy(jvm->memory, parts.pcs.start, size) : NULL;

	scopes->stream = read_part(jvm, parts.stream);
	scopes->metadata = read_part(jvm, parts.metadata);
	if (!pcs || !scopes->stream || !scopes->metadata || !layout->sizeof_pc)
		return false;
	scopes->stream_size = parts.stream.end - parts.stream.start;
	scopes->metadata_count = (parts.metadata.end - parts.metadata.start) / WORD_SIZE;

	struct cursor table = cursor_over(pcs, size);
	uint32_t last = 0;

	for (const uint8_t *at; (at = cursor_take(&table, layout->sizeof_pc));) {
		struct cursor entry = cursor_over(at, layout->sizeof_pc);
		struct hotspot_position position = {
			(uint32_t)hotspot_field_in(entry, layout->pc_offset, 4),
			(uint32_t)hotspot_field_in(entry, layout->pc_scope, 4),
		};

		/* The table starts and ends with entries that have no scope. */
		if (!position.scope || position.offset < last)
			continue;
		*array_add(&scopes->positions) = position;
		last = position.offset;
	}
	/* Each safepoint has a map of its references, and no other position has one. */
	uint64_t maps = hotspot_field(header, layout->blob_oop_maps, WORD_SIZE);
	uint64_t safepoints = hotspot_read_number(jvm, maps + layout->oop_map_count, 4);

	scopes->is_detailed = (safepoints || !maps) && scopes->positions.count > safepoints;
	vm_cache_keep(&jvm->vm->cache, &scopes->positions);
	return true;
}

size_t hotspot_scopes_search(const struct hotspot_scopes *scopes, uint32_t offset)
{
	return COUNT_LEADING(scopes->positions.count, i,
			     scopes->positions.items[i].offset < offset);
}

bool hotspot_scopes_has_position(const struct hotspot_scopes *scopes, uint32_t offset)
{
	size_t index = hotspot_scopes_search(scopes, offset);

	return index < scopes->positions.count && scopes->positions.items[index].offset == offset;
}

bool hotspot_scopes_decode(const struct hotspot_scopes *scopes, const struct hotspot_jvm *jvm,
			   uint32_t number, struct hotspot_scope *scope)
{
	struct cursor stream = cursor_over(scopes->stream, scopes->stream_size);

	cursor_take(&stream, number);
	scope->caller = hotspot_next_number(jvm, &stream);

	/* Both count from 1. A bytecode of 0 is the method's entry, before its first. */
	uint32_t method = hotspot_next_number(jvm, &stream);
	uint32_t bytecode = hotspot_next_number(jvm, &stream);

	/* A caller is written before its callees, so no chain of them is a circle. */
	if (stream.failed || method - 1 >= scopes->metadata_count || scope->caller >= number)
		return false;
	scope->method = scopes->metadata[method - 1];
	scope->bytecode = bytecode ? bytecode - 1 : 0;
	return true;
}
