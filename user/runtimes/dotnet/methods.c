#include "runtimes/dotnet/methods.h"

#include "base/cleanup.h"
#include "runtimes/dotnet/logged_name.h"
#include "runtimes/dotnet/signature.h"

#define KIND_MASK 7
#define KIND_DYNAMIC 7
/* A descriptor has the low bits of its row, and its chunk has the rest. */
#define ROW_BITS 12
#define ROW_MASK ((1 << ROW_BITS) - 1)
#define LARGEST_SIGNATURE (4 * KIB)
#define NO_OPTIMISATION 0x40
#define AGGRESSIVE_OPTIMISATION 0x200

struct descriptor {
	uint64_t type;
	uint32_t row; /* 0 for a dynamic method, which has the rest in its place */
	uint32_t signature_size;
	uint8_t signature[LARGEST_SIGNATURE];
	char name[DOTNET_NAME_SIZE];
};

static bool read_dynamic(struct dotnet_process *dotnet, const struct dotnet_object *object,
			 struct descriptor *descriptor)
{
	struct vm_memory *memory = &dotnet->vm.memory;
	size_t size = vm_read_some(memory, dotnet_pointer(object, DYNAMIC_NAME), descriptor->name,
				   sizeof(descriptor->name) - 1);

	descriptor->name[size] = '\0';
	descriptor->signature_size = (uint32_t)dotnet_field(object, DYNAMIC_SIGNATURE_SIZE, 4);
	return size && descriptor->signature_size <= sizeof(descriptor->signature) &&
	       vm_read(memory, dotnet_pointer(object, DYNAMIC_SIGNATURE), descriptor->signature,
		       descriptor->signature_size);
}

static bool read_descriptor(struct dotnet_process *dotnet, uint64_t address,
			    struct descriptor *descriptor)
{
	struct dotnet_object object = dotnet_read_object(dotnet, address);
	struct dotnet_object chunk =
		dotnet_read_object(dotnet, dotnet_chunk_of(dotnet, address, &object));

	descriptor->type = dotnet_pointer(&chunk, CHUNK_TYPE);
	descriptor->row = 0;
	if ((dotnet_field(&object, DESCRIPTOR_FLAGS, 2) & KIND_MASK) == KIND_DYNAMIC)
		return read_dynamic(dotnet, &object, descriptor);
	descriptor->row = (uint32_t)((dotnet_field(&chunk, CHUNK_TOKEN, 2) & ROW_MASK) << ROW_BITS |
				     (dotnet_field(&object, DESCRIPTOR_TOKEN, 2) & ROW_MASK));
	return descriptor->row;
}

uint64_t dotnet_method_identity(struct dotnet_process *dotnet, uint64_t address)
{
	struct descriptor descriptor;

	if (!read_descriptor(dotnet, address, &descriptor))
		return 0;
	if (!descriptor.row)
		return (uint64_t)intern_hash(descriptor.name, strlen(descriptor.name)) << 32 |
		       intern_hash(descriptor.signature, descriptor.signature_size);

	const struct dotnet_module *module =
		dotnet_module_find(dotnet, dotnet_type_loader(dotnet, descriptor.type), false);

	return module ? ((uint64_t)intern_hash(module->id, sizeof(module->id)) << 32 |
			 descriptor.row) ^
				descriptor.type << 16
		      : 0;
}

static void write_name(struct dotnet_writer *out, const struct dotnet_module *module,
		       const struct descriptor *descriptor, struct cursor blob)
{
	struct dotnet_signature signature = { out, &module->metadata, blob };
	uint32_t parameters = dotnet_write_result(&signature);
	char assembly[DOTNET_NAME_SIZE];

	if (!dotnet_require(out, dotnet_module_assembly_name(module, assembly)))
		return;
	dotnet_write(out, "[");
	dotnet_write(out, assembly);
	dotnet_write(out, "] ");
	if (descriptor->row)
		dotnet_write_type(out, descriptor->type);
	else
		dotnet_write(out, "dynamicClass");
	dotnet_write(out, "::");
	dotnet_write(out, descriptor->name);
	dotnet_write_parameters(&signature, parameters);
}

/* Returns the flags of its implementation. */
static uint32_t write_defined_name(struct dotnet_writer *out, const struct dotnet_module *module,
				   struct descriptor *descriptor)
{
	const struct dotnet_metadata *metadata = &module->metadata;
	struct dotnet_row row;
	struct cursor blob;

	if (!dotnet_require(
		    out, dotnet_metadata_row(metadata, TABLE_METHOD, descriptor->row, &row) &&
				 dotnet_metadata_string(metadata, row.columns[COLUMN_METHOD_NAME],
							descriptor->name)))
		return 0;

	AUTO_FREE uint8_t *bytes = dotnet_metadata_blob(
		metadata, row.columns[COLUMN_METHOD_SIGNATURE], LARGEST_SIGNATURE, &blob);

	if (dotnet_require(out, bytes))
		write_name(out, module, descriptor, blob);
	return row.columns[COLUMN_METHOD_IMPLEMENTATION];
}

static bool describe(struct dotnet_process *dotnet, struct dotnet_method *method,
		     const char *logged)
{
	struct arena *arena = &dotnet->vm.cache.arena;
	CLEANUP(name_deinit) struct name name = { 0 };

	if (!dotnet_parse_name(logged, &name))
		return false;
	method->logged_name = arena_string(arena, logged);
	method->function = (struct vm_function){
		.name = arena_string(arena, name.function),
		.role = name.role,
		/* Its pattern is not known, but its instructions spell that out. */
		.pattern = name.traits & CODE_HOLDS_DATA ? "" : NULL,
	};
	return true;
}

/* An assembly that is loaded again and again has one method for each name, however often. */
static struct dotnet_method *read_method(struct dotnet_writer *out, struct descriptor *descriptor)
{
	struct dotnet_process *dotnet = out->dotnet;
	const struct dotnet_module *module = dotnet_type_definition(out, descriptor->type).module;
	uint32_t flags = 0;

	if (!module)
		return NULL;
	array_append(&out->text, module->id, sizeof(module->id));
	array_append(&out->text, &descriptor->row, sizeof(descriptor->row));

	size_t start = out->text.count;

	if (descriptor->row)
		flags = write_defined_name(out, module, descriptor);
	else
		write_name(out, module, descriptor,
			   cursor_over(descriptor->signature, descriptor->signature_size));
	*array_add(&out->text) = '\0';

	const char *key = out->text.items;
	struct dotnet_method *known =
		vm_cache_find(&dotnet->vm.cache, CACHED_METHOD, key, out->text.count);
	struct dotnet_method method = {
		.is_dynamic = !descriptor->row,
		.is_never_optimised = flags & NO_OPTIMISATION || module->is_debuggable,
		.is_optimised_at_once = flags & AGGRESSIVE_OPTIMISATION,
	};

	if (out->failed || known || !describe(dotnet, &method, key + start))
		return out->failed ? NULL : known;
	if (descriptor->row && vm_wants_lines(&dotnet->vm))
		method.lines = dotnet_lines_read(dotnet, module, descriptor->row);
	return vm_cache_add(&dotnet->vm.cache, CACHED_METHOD, key, out->text.count, &method,
			    sizeof(method));
}

struct dotnet_method *dotnet_method_find(struct dotnet_process *dotnet, uint64_t address,
					 bool is_immortal)
{
	struct vm_cache *cache = &dotnet->vm.cache;
	struct dotnet_method **known =
		vm_cache_find(cache, CACHED_DESCRIPTOR, &address, sizeof(address));
	struct dotnet_writer out = { dotnet, is_immortal };
	struct descriptor descriptor;

	if (known)
		return *known;

	struct dotnet_method *method = read_descriptor(dotnet, address, &descriptor)
					       ? read_method(&out, &descriptor)
					       : NULL;

	array_free(&out.text);
	if (method && is_immortal)
		vm_cache_add(cache, CACHED_DESCRIPTOR, &address, sizeof(address), &method,
			     sizeof(method));
	return method;
}
