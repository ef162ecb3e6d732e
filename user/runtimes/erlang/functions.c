#include "runtimes/erlang/functions.h"

#include "base/cleanup.h"
#include "runtimes/erlang/name.h"
#include "runtimes/erlang/source.h"
#include "runtimes/erlang/terms.h"

#define COPIED_WHOLE (16 * KIB)
#define MOST_ARGUMENTS 255

static const uint64_t *read_words(struct erlang_module *module, uint64_t address, uint64_t count)
{
	return (address - module->load.start) % WORD_SIZE || count > ERLANG_LARGEST_READ
		       ? NULL
		       : erlang_module_read(module, address, count * WORD_SIZE);
}

/* As the capture works it out. New code overwrites a header before anything that follows it. */
static uint64_t read_fingerprint(struct vm *vm, uint64_t start)
{
	const struct erlang_capture *layout = (const void *)vm->capture.layout;
	__u64 words[ERLANG_LOCATION_WORDS];
	struct erlang_line_table table;

	if (!vm_read(&vm->memory, start, words, sizeof(words)))
		return 0;

	uint64_t fingerprint = vm_read_word(&vm->memory, words[layout->checksum / WORD_SIZE]);
	uint64_t lines = layout->with_lines ? words[ERLANG_HEADER_LINES / WORD_SIZE] : 0;

	if (!lines || !vm_read(&vm->memory, lines, &table, sizeof(table)))
		return fingerprint;
	lines = erlang_last_locations(&table, erlang_line_addresses(lines, words[0]));
	if (!vm_read(&vm->memory, lines, words, sizeof(words)))
		memset(words, 0, sizeof(words));
	return erlang_mix_locations(fingerprint, words);
}

static bool is_still_there(struct erlang_module *module)
{
	return read_fingerprint(&module->process->vm, module->load.start) ==
	       module->load.fingerprint;
}

/* Whether what has just been read was the module's own. */
static bool confirm(struct erlang_module *module)
{
	return module->bytes || is_still_there(module);
}

static bool read_module(struct erlang_module *module)
{
	struct vm *vm = &module->process->vm;
	uint64_t start = module->load.start, table = module->process->build->release->functions;

	if (!is_still_there(module))
		return false;
	/* Its checksum comes last. */
	module->size =
		vm_read_word(&vm->memory, start + module->process->build->capture.checksum) - start;
	if (module->size <= COPIED_WHOLE)
		module->bytes = vm_read_kept(vm, start, module->size);

	const uint64_t *header = read_words(module, start, table / WORD_SIZE);

	if (!header || header[0] > ERLANG_LARGEST_READ)
		return false;
	module->function_count = header[0];
	module->starts = read_words(module, start + table, header[0] + 1);
	if (!module->starts || module->starts[0] < start + table + (header[0] + 1) * WORD_SIZE)
		return false;
	module->functions = memset(arena_take(&vm->cache.arena, header[0] * sizeof(void *)), 0,
				   header[0] * sizeof(void *));
	erlang_source_read(module, header);
	return is_still_there(module);
}

struct erlang_module *erlang_module_find(struct erlang_process *erlang,
					 const struct erlang_load *load)
{
	struct vm_cache *cache = &erlang->vm.cache;
	struct erlang_module *module = vm_cache_find(cache, CACHED_MODULE, load, sizeof(*load));
	struct erlang_module fresh = { erlang, *load };

	if (module)
		return module;
	return read_module(&fresh) ? vm_cache_add(cache, CACHED_MODULE, load, sizeof(*load), &fresh,
						  sizeof(fresh))
				   : NULL;
}

size_t erlang_module_search(const struct erlang_module *module, uint64_t address)
{
	size_t before = COUNT_LEADING(module->function_count + 1, i, module->starts[i] <= address);

	return before ? before - 1 : module->function_count;
}

static struct erlang_function *read_function(struct erlang_module *module, size_t index)
{
	struct erlang_process *erlang = module->process;
	struct arena *arena = &erlang->vm.cache.arena;
	uint64_t entry = module->starts[index] + sizeof(struct erlang_function_header);
	uint64_t size = module->starts[index + 1] - entry;
	const struct erlang_function_header *header = (const void *)read_words(
		module, module->starts[index], sizeof(*header) / WORD_SIZE);

	if (!header || !erlang_module_has(module, entry, size) || !confirm(module))
		return NULL;

	struct erlang_mfa mfa = { erlang_read_atom(erlang, header->module),
				  erlang_read_atom(erlang, header->name), (unsigned)header->arity };

	if (!mfa.module || !mfa.function || header->arity > MOST_ARGUMENTS)
		return NULL;

	AUTO_FREE char *name = erlang_shown_name(&mfa), *raw_name = erlang_raw_name(&mfa);
	struct erlang_function function = {
		.shown = { .name = arena_string(arena, name),
			   .role = erlang_source_role(module, mfa.module),
			   .code = vm_code_make(&erlang->vm, VM_MACHINE_CODE, entry,
						(uint32_t)size) },
		.raw_name = arena_string(arena, raw_name),
		.module = module,
		.index = (uint32_t)index,
	};

	return arena_copy(arena, &function, sizeof(function));
}

struct erlang_function *erlang_module_function(struct erlang_module *module, size_t index)
{
	if (!module->functions[index])
		module->functions[index] = read_function(module, index);
	return module->functions[index];
}

/* Tables of jumps lie together, after the code or among it. */
struct table_reader {
	struct erlang_module *module;
	uint64_t start;
	size_t count;
	uint64_t words[128];
};

static uint64_t read_table_word(void *context, uint64_t address)
{
	struct table_reader *reader = context;
	struct erlang_module *module = reader->module;
	uint64_t word;

	if (!erlang_module_has(module, address, WORD_SIZE))
		return 0;
	if (module->bytes)
		return *(uint64_t *)memcpy(&word, erlang_module_read(module, address, WORD_SIZE),
					   WORD_SIZE);
	if (address - reader->start >= reader->count * WORD_SIZE ||
	    (address - reader->start) % WORD_SIZE) {
		reader->start = address;
		reader->count = vm_read_some(&module->process->vm.memory, address, reader->words,
					     sizeof(reader->words)) /
				WORD_SIZE;
	}
	return reader->count ? reader->words[(address - reader->start) / WORD_SIZE] : 0;
}

static bool read_code(struct erlang_function *function)
{
	struct erlang_module *module = function->module;
	const struct vm_code *extent = &function->shown.code;
	struct erlang_code code = { extent->start,
				    erlang_module_read(module, extent->start, extent->size),
				    extent->size };
	struct table_reader reader = { module };

	if (!code.bytes)
		return false;
	function->frame_sizes = (struct erlang_frame_sizes){ 0 };
	erlang_frame_sizes_find(&function->frame_sizes, &code, read_table_word, &reader);
	vm_cache_keep(&module->process->vm.cache, &function->frame_sizes.sorted);
	if (confirm(module))
		function->code = code;
	return function->code.bytes;
}

int32_t erlang_function_frame_size(struct erlang_function *function, uint64_t address,
				   bool is_return)
{
	if (!function->code.bytes && !read_code(function))
		return FRAME_UNKNOWN;
	return erlang_frame_size_at(&function->frame_sizes, &function->code, address, is_return,
				    function->index + 1 == function->module->function_count);
}
