#include "runtimes/erlang/source.h"

#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "runtimes/erlang/survey.h"
#include "runtimes/erlang/terms.h"

/* In a module's header, by words: what module_info(compile) gives, in the external format. */
#define HEADER_COMPILATION 4
#define HEADER_COMPILATION_SIZE 5
/* The end of the atom `source` there, and the tag of the string that follows. */
#define SOURCE_KEY "\x06source\x6b"
#define FILE_SHIFT 24
#define MOST_FILES 255

#define OTP_APPLICATIONS                                                                       \
	"asn1|common_test|compiler|crypto|debugger|dialyzer|diameter|edoc|eldap|et|eunit|ftp|" \
	"inets|kernel|megaco|mnesia|observer|odbc|os_mon|parsetools|public_key|reltool|sasl|"  \
	"runtime_tools|snmp|ssh|ssl|stdlib|syntax_tools|tftp|tools|wx|xmerl"
#define ELIXIR_APPLICATIONS "eex|elixir|ex_unit|iex|logger|mix"

static const char *read_compiled_path(struct erlang_module *module, const uint64_t *header)
{
	size_t size = header[HEADER_COMPILATION_SIZE];
	const uint8_t *bytes = erlang_module_read(module, header[HEADER_COMPILATION], size);
	const uint8_t *key = bytes ? memmem(bytes, size, SOURCE_KEY, strlen(SOURCE_KEY)) : NULL;

	if (!key)
		return NULL;

	struct cursor cursor = cursor_over(key, (size_t)(bytes + size - key));

	cursor_take(&cursor, strlen(SOURCE_KEY));

	size_t length = __builtin_bswap16(cursor_u16(&cursor)), used = 0;
	const uint8_t *latin1 = cursor_take(&cursor, length);
	AUTO_FREE char *path = alloc_bytes(length * TEXT_CHARACTER_MAX + 1);

	for (size_t i = 0; latin1 && i < length; i++)
		used += text_encode(latin1[i], path + used);
	return used ? arena_copy(&module->process->vm.cache.arena, path, used) : NULL;
}

/* A purged module's constants are freed apart from its code. */
static bool has_constants(const struct erlang_module *module)
{
	size_t count = 0;
	AUTO_FREE struct erlang_range *ranges =
		erlang_read_ranges(module->process, erlang_active_table(module->process), &count);

	for (size_t i = 0; ranges && i < count; i++)
		if (ranges[i].start == module->load.start)
			return ranges[i].end == module->load.start + module->load.size;
	return false;
}

static uint32_t location_at(const struct erlang_module *module, size_t index)
{
	struct cursor cursor = cursor_over(module->locations + index * module->location_size,
					   module->location_size);

	return (uint32_t)cursor_unsigned(&cursor, module->location_size);
}

/* The table has a file as the compiler was given it, which is mostly the end of the full path. */
static const char *complete(const struct erlang_module *module, const char *file)
{
	const char *path = module->has_full_source ? module->source : NULL;
	const char *ending = file ? text_after(file, "./") ?: file : NULL;

	return ending && path && strlen(path) > strlen(ending) && text_ends_with(path, ending) &&
			       path[strlen(path) - strlen(ending) - 1] == '/'
		       ? path
		       : file;
}

static void read_files(struct erlang_module *module, const struct erlang_line_table *table)
{
	size_t count = MIN((table->locations - table->files) / WORD_SIZE, MOST_FILES);
	const uint8_t *terms = erlang_module_read(module, table->files, count * WORD_SIZE);

	if (!terms)
		return;

	struct cursor cursor = cursor_over(terms, count * WORD_SIZE);

	module->files = arena_take(&module->process->vm.cache.arena, count * sizeof(char *));
	for (size_t i = 0; i < count; i++)
		module->files[i] =
			complete(module, erlang_read_string(module->process, cursor_u64(&cursor)));
	module->file_count = has_constants(module) ? count : 0;
}

static void read_locations(struct erlang_module *module, const struct erlang_line_table *table,
			   uint64_t addresses)
{
	size_t count = (table->files - addresses) / WORD_SIZE;
	size_t firsts_size = (module->function_count + 1) * WORD_SIZE;

	if ((table->location_size != 2 && table->location_size != 4) ||
	    (addresses - module->load.start) % WORD_SIZE)
		return;
	module->addresses = erlang_module_read(module, addresses, count * WORD_SIZE);
	module->addresses_start = addresses;
	module->first_addresses = erlang_module_read(module, addresses - firsts_size, firsts_size);
	module->location_size = table->location_size;
	module->locations =
		erlang_module_read(module, table->locations, count * table->location_size);
	module->location_count =
		module->first_addresses && module->addresses && module->locations ? count : 0;
}

void erlang_source_read(struct erlang_module *module, const uint64_t *header)
{
	uint64_t address = header[ERLANG_HEADER_LINES / WORD_SIZE];
	bool with_lines = vm_wants_lines(&module->process->vm);
	struct erlang_line_table table;

	module->source = read_compiled_path(module, header);
	module->has_full_source = module->source;

	const void *bytes = with_lines || !module->source
				    ? erlang_module_read(module, address, sizeof(table))
				    : NULL;

	if (!bytes)
		return;
	memcpy(&table, bytes, sizeof(table));
	read_files(module, &table);
	/* The first is only the module's name, and comes before any that the compiler gave. */
	if (!module->source && module->file_count)
		module->source = module->files[module->file_count > 1];
	if (with_lines)
		read_locations(module, &table,
			       erlang_line_addresses(address, module->function_count));
}

static bool is_elixirs_own(const char *name)
{
	static const char *const roots[] = { "Access",
					     "Agent",
					     "Application",
					     "Atom",
					     "Base",
					     "Calendar",
					     "Code",
					     "Collectable",
					     "Config",
					     "Date",
					     "DateTime",
					     "Duration",
					     "DynamicSupervisor",
					     "EEx",
					     "Enum",
					     "Enumerable",
					     "ExUnit",
					     "Exception",
					     "File",
					     "Float",
					     "Function",
					     "GenServer",
					     "IEx",
					     "IO",
					     "Inspect",
					     "Integer",
					     "JSON",
					     "Kernel",
					     "Keyword",
					     "List",
					     "Logger",
					     "Macro",
					     "Map",
					     "MapSet",
					     "Mix",
					     "Module",
					     "NaiveDateTime",
					     "Node",
					     "OptionParser",
					     "PartitionSupervisor",
					     "Path",
					     "Port",
					     "Process",
					     "Protocol",
					     "Range",
					     "Record",
					     "Regex",
					     "Registry",
					     "Stream",
					     "String",
					     "StringIO",
					     "Supervisor",
					     "System",
					     "Task",
					     "Time",
					     "Tuple",
					     "URI",
					     "Version",
					     NULL };
	const char *rest = text_after(name, "Elixir.");
	AUTO_FREE char *root = rest ? alloc_printf("%.*s", (int)strcspn(rest, "."), rest) : NULL;

	return root ? text_is_any(root, roots) : text_matches_any(name, LIST("elixir", "elixir_*"));
}

enum role erlang_source_role(const struct erlang_module *module, const char *name)
{
	const char *source = module->source;
	bool is_library =
		!source ||
		!fnmatch("*/lib/@(" OTP_APPLICATIONS "|" ELIXIR_APPLICATIONS ")/@(src|lib)/*",
			 source, FNM_EXTMATCH) ||
		text_matches_any(source, LIST("*/deps/*", "*/_build/*/lib/*"));

	/* A release drops the full paths. OTP alone is compiled from within its files' folders. */
	if (source && !module->has_full_source)
		is_library |= is_elixirs_own(name) ||
			      (!strchr(source, '/') && text_ends_with(source, ".erl"));
	return is_library ? ROLE_LIBRARY : ROLE_APPLICATION;
}

static struct vm_line line_at(const struct erlang_module *module, size_t index)
{
	uint32_t location = location_at(module, index), file = location >> FILE_SHIFT;
	const char *path = file < module->file_count ? module->files[file] : NULL;

	return (struct vm_line){ 0, path ? location & ((1 << FILE_SHIFT) - 1) : 0, path ?: "" };
}

/* Where a function's entries start. Those of the function before end there. */
static size_t first_entry(const struct erlang_module *module, size_t function)
{
	if (!module->location_count)
		return 0;
	return MIN((module->first_addresses[function] - module->addresses_start) / WORD_SIZE,
		   module->location_count);
}

/* The first of the function's entries that lie beyond the address. */
static size_t search(const struct erlang_function *function, uint64_t address)
{
	const struct erlang_module *module = function->module;
	size_t first = first_entry(module, function->index);
	size_t end = MAX(first, first_entry(module, function->index + 1));

	return first + COUNT_LEADING(end - first, i, module->addresses[first + i] <= address);
}

struct vm_line erlang_source_line(const struct erlang_function *function, uint64_t address)
{
	size_t after = search(function, address);

	if (after == first_entry(function->module, function->index))
		return (struct vm_line){ .file = "" };
	return line_at(function->module, after - 1);
}

bool erlang_list_lines(struct vm *vm, struct vm_code *code, vm_line_visitor *visitor, void *context)
{
	const struct erlang_function *function =
		CONTAINER_OF(code, struct erlang_function, shown.code);
	const struct erlang_module *module = function->module;
	struct vm_line line = erlang_source_line(function, code->start);
	size_t end = search(function, code->start + code->size - 1);

	(void)vm;
	if (module->location_count)
		visitor(&line, context);
	for (size_t i = search(function, code->start); i < end; i++) {
		uint64_t offset = module->addresses[i] - code->start;

		if (offset < line.offset || offset >= code->size)
			break;
		line = line_at(module, i);
		line.offset = (uint32_t)offset;
		visitor(&line, context);
	}
	return true;
}
