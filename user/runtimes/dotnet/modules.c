#include "runtimes/dotnet/modules.h"

#define ALLOWS_OPTIMISATION 0x800

static bool open_module(struct dotnet_process *dotnet, struct dotnet_module *module)
{
	uint64_t assembly = dotnet_follow(dotnet, module->address, MODULE_ASSEMBLY);
	uint64_t file = dotnet_follow(dotnet, assembly, ASSEMBLY_FILE);
	uint64_t base =
		dotnet_follow(dotnet, dotnet_follow(dotnet, file, FILE_LAYOUT), LAYOUT_BASE);
	uint32_t flags;

	if (!vm_read(&dotnet->vm.memory, module->address + dotnet->layout->offsets[MODULE_FLAGS],
		     &flags, sizeof(flags)))
		return false;
	module->is_debuggable = !(flags & ALLOWS_OPTIMISATION);
	module->image.base = 0;
	return (file ? dotnet_image_open(&module->image, dotnet_cached_memory(dotnet), base,
					 &module->metadata)
		     : dotnet_emitted_open(&module->emitted, &dotnet->vm.memory, assembly,
					   &module->metadata)) &&
	       dotnet_metadata_id(&module->metadata, module->id);
}

const struct dotnet_module *dotnet_module_find(struct dotnet_process *dotnet, uint64_t address,
					       bool is_immortal)
{
	struct vm_cache *cache = &dotnet->vm.cache;
	struct dotnet_module *module =
		vm_cache_find(cache, CACHED_MODULE, &address, sizeof(address))
			?: vm_cache_add(cache, CACHED_MODULE, &address, sizeof(address),
					&(struct dotnet_module){ address }, sizeof(*module));

	if (module->is_immortal ||
	    (!is_immortal && dotnet_has_lasted(&dotnet->lifetimes, &module->lifetime)))
		return module;
	module->lifetime = (struct dotnet_lifetime){ 0 };
	if (!open_module(dotnet, module))
		return NULL;
	/* One that is emitted must be opened each time, since its tables grow. */
	if (module->image.base) {
		module->is_immortal = is_immortal;
		dotnet_note_read(&dotnet->lifetimes, &module->lifetime);
	}
	return module;
}

bool dotnet_module_assembly_name(const struct dotnet_module *module, char out[DOTNET_NAME_SIZE])
{
	struct dotnet_row assembly;

	return dotnet_metadata_row(&module->metadata, TABLE_ASSEMBLY, 1, &assembly) &&
	       dotnet_metadata_string(&module->metadata, assembly.columns[COLUMN_ASSEMBLY_NAME],
				      out);
}
