#include "runtimes/dotnet/code.h"

#include "base/cleanup.h"
#include "runtimes/dotnet/logged_name.h"
#include "runtimes/dotnet/precompiled.h"
#include "runtimes/dotnet/tiers.h"
#include "runtimes/dotnet/unwind_info.h"

#define LAST_STUB_KIND 15
#define FIRST_NAMED_STUB 6
#define MOST_PARTS 4096
#define USUAL_UNWIND_DATA 64
#define LARGEST_UNWIND_DATA (16 * KIB)
/* The runtime's copy of its write barriers comes first in the file that it maps code from. */
#define BARRIERS_SIZE (4 * KIB)
#define MOST_FREED_CODE 20000

static const char *const stub_names[] = { "stub GenerateDispatchStub", "stub GenerateResolveStub",
					  "stub GenerateLookupStub",
					  "stub GenerateVTableCallStub" };

/* What a heap says of the thing at an address. */
struct occupant {
	uint64_t start;
	uint64_t header_address; /* or the kind of a block of stubs */
	struct dotnet_object header;
};

static struct occupant find_occupant(struct dotnet_process *dotnet, const struct dotnet_range *heap,
				     uint64_t pc)
{
	struct occupant occupant = { dotnet_range_find_start(dotnet, heap, pc) };

	if (occupant.start)
		occupant.header_address =
			vm_read_word(&dotnet->vm.memory, occupant.start - WORD_SIZE);
	occupant.header = dotnet_read_object(
		dotnet, occupant.header_address > LAST_STUB_KIND ? occupant.header_address : 0);
	return occupant;
}

static uint64_t identity_of(struct dotnet_process *dotnet, const struct occupant *occupant)
{
	uint64_t descriptor = dotnet_pointer(&occupant->header, HEADER_DESCRIPTOR);
	size_t used = dotnet->layout->offsets[HEADER_PARTS] +
		      dotnet_machine.record_words * sizeof(uint32_t);
	const uint64_t marks[] = { occupant->start, occupant->header_address,
				   intern_hash(occupant->header.bytes,
					       MIN(used, DOTNET_OBJECT_SIZE)),
				   descriptor ? dotnet_method_identity(dotnet, descriptor) : 0 };

	return intern_hash(marks, sizeof(marks)) ^ marks[3];
}

/* Extends the code to the end of that part. Addresses in `record` count from `base`. */
static bool add_part(struct dotnet_process *dotnet, struct dotnet_code *code,
		     const struct block_source *bytes, uint64_t base, const uint32_t *record)
{
	uint64_t address = base + record[dotnet_machine.record_words - 1];
	uint8_t start[USUAL_UNWIND_DATA];
	/* It may be the last thing on its page. */
	size_t known = MAX(MIN(sizeof(start), -address % (4 * KIB)), DOTNET_UNWIND_HEADER);

	if (!block_source_read(bytes, address, start, known))
		return false;

	size_t size = dotnet_unwind_size(cursor_over(start, known));
	uint8_t *data =
		size <= LARGEST_UNWIND_DATA ? arena_take(&dotnet->vm.cache.arena, size) : NULL;

	if (!data || (size > known && !block_source_read(bytes, address, data, size)))
		return false;
	if (size <= known)
		memcpy(data, start, size);

	struct dotnet_part part = { (uint32_t)(base + record[0] - code->code.start),
				    cursor_over(data, size) };
	uint64_t end = (uint64_t)part.offset + dotnet_part_size(record, part.unwind_data);

	if (part.offset < code->code.size ||
	    code->code.start + end > code->range->extent.start + code->range->extent.size)
		return false;
	*array_add(&code->parts) = part;
	code->code.size = (uint32_t)end;
	return true;
}

static bool read_parts(struct dotnet_process *dotnet, struct dotnet_code *code,
		       const struct occupant *occupant)
{
	size_t count = dotnet_field(&occupant->header, HEADER_PART_COUNT, 4);
	size_t offset = dotnet->layout->offsets[HEADER_PARTS];
	size_t size = count * dotnet_machine.record_words * sizeof(uint32_t);

	if (!count || count > MOST_PARTS)
		return false;

	AUTO_FREE uint32_t *records =
		offset + size <= DOTNET_OBJECT_SIZE
			? alloc_copy(occupant->header.bytes + offset, size)
			: vm_read_copy(&dotnet->vm.memory, occupant->header_address + offset, size);

	for (size_t i = 0; i < count; i++)
		if (!records ||
		    !add_part(dotnet, code, &dotnet->memory, occupant->start - records[0],
			      records + i * dotnet_machine.record_words))
			return false;
	return true;
}

static void read_debug_info(struct dotnet_process *dotnet, struct dotnet_code *code,
			    const struct block_source *bytes, uint64_t address)
{
	struct dotnet_debug_info *info = &code->debug_info;
	unsigned release = dotnet->layout->release;
	struct dotnet_debug_source source = { bytes, address, code->code.kind == CODE_OF_IMAGE,
					      .is_from_10 = release >= 10 };

	if (!address || release > DOTNET_NEWEST_KNOWN)
		return;
	dotnet_debug_info_read(info, source, code->method->lines.sorted.count);
	if (info->places.count)
		vm_cache_keep(&dotnet->vm.cache, &info->places);
	else
		array_free(&info->places);
	if (info->inlinees.count)
		vm_cache_keep(&dotnet->vm.cache, &info->inlinees);
}

/* All is read at once, since code that can be freed may soon be gone. */
static bool read_compiled(struct dotnet_process *dotnet, struct dotnet_code *code,
			  const struct occupant *occupant)
{
	uint64_t descriptor = dotnet_pointer(&occupant->header, HEADER_DESCRIPTOR), debug_info;

	code->entry = occupant->start;
	code->method = dotnet_method_find(dotnet, descriptor, !code->range->is_mortal);
	if (!code->method)
		return false;
	code->tier = dotnet_tier_find(dotnet, code->method, descriptor, code->entry);
	/* No release describes this one member. */
	memcpy(&debug_info, occupant->header.bytes, sizeof(debug_info));
	read_debug_info(dotnet, code, &dotnet->memory, debug_info);
	for (uint32_t i = 1; code->range->is_mortal && i < code->debug_info.inlinees.count; i++)
		if (!dotnet_code_inlinee(dotnet, code, i))
			return false;
	return true;
}

static void set_stub(struct dotnet_code *code, uint64_t start, uint32_t size, const char *name)
{
	code->code.kind = CODE_OF_STUB;
	code->code.start = start;
	code->code.size = size;
	code->stub_name = name;
}

static bool read_from_heap(struct dotnet_process *dotnet, struct dotnet_code *code, uint64_t pc)
{
	struct occupant occupant = find_occupant(dotnet, code->range, pc);
	uint64_t named = occupant.header_address - FIRST_NAMED_STUB;

	if (occupant.start < code->range->extent.start || !occupant.header_address)
		return false;
	code->code.start = occupant.start;
	code->identity = code->range->is_mortal ? identity_of(dotnet, &occupant) : 0;
	if (occupant.header_address > LAST_STUB_KIND) {
		if (!read_parts(dotnet, code, &occupant) || pc - occupant.start >= code->code.size)
			return false;
		/* Code with no name can still be unwound. */
		if (!read_compiled(dotnet, code, &occupant))
			code->method = NULL;
		return true;
	}
	/* Nothing says where a block of stubs ends. */
	set_stub(code, pc, 1,
		 named < ARRAY_SIZE(stub_names) && dotnet->layout->release <= DOTNET_NEWEST_KNOWN
			 ? stub_names[named]
			 : DOTNET_STUB);
	return true;
}

static bool read_from_image(struct dotnet_process *dotnet, struct dotnet_code *code, uint64_t pc)
{
	const struct dotnet_precompiled *image = dotnet_precompiled_of(dotnet, code->range);
	uint32_t record[DOTNET_MOST_RECORD_WORDS];

	if (!image)
		return false;
	code->record = dotnet_precompiled_count_to(image, pc) - 1;
	if (dotnet_precompiled_record(image, code->record, record)) {
		code->code.kind = CODE_OF_IMAGE;
		code->code.start = image->base + record[0];
		if (!add_part(dotnet, code, &image->bytes, image->base, record))
			return false;
		if (pc - code->code.start < code->code.size)
			return true;
	}
	/* What lies outside every method leads to those of other images. */
	set_stub(code, pc, 1, DOTNET_STUB);
	return true;
}

static struct dotnet_code *read_code(struct dotnet_process *dotnet, struct dotnet_range *range,
				     uint64_t pc)
{
	struct dotnet_code code = { vm_code_make(&dotnet->vm, VM_MACHINE_CODE, 0, 0), range,
				    .bytes = dotnet_cached_memory(dotnet) };
	bool exists = true;

	if (range->extent.kind == RANGE_OF_HEAP)
		exists = read_from_heap(dotnet, &code, pc);
	else if (range->extent.kind == RANGE_OF_IMAGE)
		exists = read_from_image(dotnet, &code, pc);
	else
		set_stub(&code, range->extent.start, range->extent.size,
			 dotnet->layout->release <= DOTNET_NEWEST_KNOWN ? DOTNET_PRECODE
									: DOTNET_STUB);
	if (!exists || !dotnet_is_readable(dotnet)) {
		array_free(&code.parts);
		return NULL;
	}
	if (code.parts.count)
		vm_cache_keep(&dotnet->vm.cache, &code.parts);
	if (range->is_mortal)
		dotnet_note_read(&dotnet->lifetimes, &code.lifetime);

	struct dotnet_code *kept = arena_copy(&dotnet->vm.cache.arena, &code, sizeof(code));

	vm_codes_add(&dotnet->vm.codes, &kept->code);
	return kept;
}

static bool is_still_there(struct dotnet_process *dotnet, struct dotnet_code *code)
{
	struct dotnet_range *range = code->range;

	if (!range->is_mortal || dotnet_has_lasted(&dotnet->lifetimes, &code->lifetime))
		return true;

	bool is_same = dotnet_range_find(dotnet, code->code.start) == range;

	if (is_same && range->extent.kind == RANGE_OF_HEAP) {
		struct occupant occupant = find_occupant(dotnet, range, code->code.start);

		is_same = identity_of(dotnet, &occupant) == code->identity;
	}
	if (is_same) {
		dotnet_note_read(&dotnet->lifetimes, &code->lifetime);
		return true;
	}
	code->code.is_displaced = true;
	dotnet_note_freed(&dotnet->lifetimes);
	dotnet->vm.wants_clearing |= ++dotnet->freed_code > MOST_FREED_CODE;
	return false;
}

struct dotnet_code *dotnet_code_find(struct dotnet_process *dotnet, uint64_t pc,
				     struct vm_code *hint)
{
	struct vm_code *known = hint ?: vm_codes_find(&dotnet->vm.codes, pc);

	if (known && !known->is_displaced &&
	    is_still_there(dotnet, CONTAINER_OF(known, struct dotnet_code, code)))
		return CONTAINER_OF(known, struct dotnet_code, code);

	struct dotnet_range *range = dotnet_range_find(dotnet, pc);

	return range ? read_code(dotnet, range, pc) : NULL;
}

struct dotnet_code *dotnet_code_at(struct dotnet_process *dotnet, const struct cached_pc *where)
{
	if (where->is_in_module)
		return NULL;

	struct dotnet_code *code =
		dotnet_code_find(dotnet, where->address, vm_cached_code(&dotnet->vm, where));

	if (code && code->code.kind == CODE_OF_JIT && !dotnet->sought_inode) {
		const struct mapping *mapping = cached_pc_location(where).mapping;

		dotnet->code_inode = mapping && mapping->is_shared ? mapping->inode : 0;
		dotnet->sought_inode = mapping;
	}
	if (code && code->range->is_mortal && !dotnet_confirm(&dotnet->lifetimes, &code->lifetime))
		code = NULL;
	/* Another reader may have code there. */
	if (code || (where->entry->code && where->entry->code->reader == dotnet->vm.reader))
		cached_pc_set_code(where, code ? &code->code : NULL);
	return code;
}

bool dotnet_code_describe(struct dotnet_process *dotnet, struct dotnet_code *code)
{
	if (code->method || code->code.kind != CODE_OF_IMAGE)
		return code->method;

	const struct dotnet_precompiled *image = code->range->precompiled;
	uint32_t first = code->record, record[DOTNET_MOST_RECORD_WORDS];
	uint64_t descriptor = dotnet_precompiled_find_method(dotnet, image, &first);

	if (!descriptor || !dotnet_precompiled_record(image, first, record))
		return false;
	code->method = dotnet_method_find(dotnet, descriptor, true);
	code->tier = DOTNET_PRECOMPILED;
	code->entry = image->base + record[0];
	if (code->method && code->method->lines.sorted.count)
		read_debug_info(dotnet, code, &image->bytes,
				dotnet_precompiled_debug_info(image, first));
	return code->method;
}

struct dotnet_method *dotnet_code_inlinee(struct dotnet_process *dotnet, struct dotnet_code *code,
					  uint32_t inlinee)
{
	if (!inlinee)
		return code->method;

	struct dotnet_inlinee *node = &code->debug_info.inlinees.items[inlinee];

	if (!node->method)
		node->method =
			dotnet_method_find(dotnet, node->descriptor, !code->range->is_mortal);
	return node->method;
}

const char *dotnet_name_loose_stub(struct dotnet_process *dotnet, const struct cached_pc *where)
{
	if (where->is_in_module || where->is_return || !dotnet->code_inode)
		return NULL;

	const struct mapping *mapping = cached_pc_location(where).mapping;

	if (!mapping || !mapping->is_shared || mapping->inode != dotnet->code_inode)
		return NULL;
	if (where->address - mapping->origin < BARRIERS_SIZE)
		return DOTNET_WRITE_BARRIER;

	/* It may have been a method whose heap has gone. */
	if (vm_codes_find(&dotnet->ranges, where->address) ||
	    dotnet_range_find(dotnet, where->address))
		return NULL;
	return vm_read_word(&dotnet->vm.memory, where->address) ? DOTNET_STUB : NULL;
}
