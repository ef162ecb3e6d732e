#include "runtimes/v8/loaded.h"

#include "base/cleanup.h"
#include "proc/files.h"
#include "runtimes/v8/script_list.h"
#include "runtimes/v8/strings.h"

#define DEBUG_INFO_SCRIPT 24
#define MOST_FUNCTIONS MIB
/* A shorter text is quicker to read again than its file is to check. */
#define LARGE_SOURCE (128 * KIB)
/* No collection frees a script, and lets others fill its place, as fast as this. */
#define INSTANT MILLISECOND
/* A script that has just been compiled is the likeliest to be dropped again. */
#define YOUTH SECOND
#define FIRST_LOOK (50 * MILLISECOND)

/* What each kind of key adds to the marks of a text. */
struct text_owner {
	uint64_t scope;	 /* an isolate's root; or a cgroup */
	uint32_t holder; /* a thread; or a user */
	uint32_t number; /* a script's id; or its text's digest */
};

/* The same text has other numbers for its functions if it was compiled as the body of one. */
struct text_key {
	struct text_owner owner;
	uint32_t name_hash;
	uint32_t length;
	uint32_t function_count;
	uint32_t line_offset, column_offset;
	uint32_t omits_columns;
};

static bool is_file_unchanged(const struct proc *proc, const char *name)
{
	AUTO_CLOSE int cwd = proc_resolve_cwd(proc);

	return source_file_belongs(&(struct source_file){ 0 },
				   (struct source_path){ proc, cwd, name },
				   (struct source_proof){ .since = proc->program_start });
}

static struct v8_script *recall(const struct vm_cache *cache, unsigned kind, struct text_key key,
				struct text_owner owner, const char *name)
{
	key.owner = owner;

	struct v8_script **known = vm_cache_find(cache, kind, &key, sizeof(key));

	return known && !strcmp((*known)->name, name) ? *known : NULL;
}

static void remember(struct vm_cache *cache, unsigned kind, struct text_key key,
		     struct text_owner owner, struct v8_script *script)
{
	key.owner = owner;
	vm_cache_add(cache, kind, &key, sizeof(key), &script, sizeof(struct v8_script *));
}

static struct v8_script *read_text(struct v8_scripts *scripts, const struct v8_object *object,
				   struct text_key key, const char *name)
{
	struct vm *vm = scripts->vm;
	struct v8_script read = { .line_offset = key.line_offset,
				  .column_offset = key.column_offset,
				  .omits_columns = key.omits_columns,
				  .function_count = key.function_count };
	size_t url_length = 0, size = key.function_count * sizeof(struct v8_function *);
	bool is_whole = v8_script_read_text(scripts->heap, object, &read);

	if (scripts->maps)
		v8_string_length(scripts->heap, v8_script_map_url(scripts->heap, object),
				 &url_length);
	/* Evaluated code would pile up there, long after its process. */
	read.cache = url_length || !*name ? &vm->cache : &vm->build->cache;

	struct text_owner owner = { scripts->thread->cgroup, vm->process->proc.rights.user.uid,
				    (uint32_t)read.digest };
	struct v8_script *script =
		is_whole ? recall(read.cache, V8_SCRIPT_TEXT_KEY, key, owner, name) : NULL;
	/* These tables can dwarf what was read, and the budget is checked only between samples. */
	size_t cost = size + read.line_starts.count * sizeof(*read.line_starts.items);

	if (script || !is_whole || cost > vm->memory.allowance) {
		array_free(&read.line_starts);
		return script;
	}
	vm->memory.allowance -= cost;
	read.name = arena_string(&read.cache->arena, name);
	read.functions = memset(arena_take(&read.cache->arena, size), 0, size);
	vm_cache_keep(read.cache, &read.line_starts);
	script = arena_copy(&read.cache->arena, &read, sizeof(read));
	if (url_length)
		v8_source_maps_load(scripts->maps, scripts->heap, object, script);
	remember(read.cache, V8_SCRIPT_TEXT_KEY, key, owner, script);
	return script;
}

/*
 * Workers each load a file, which is taken to give them one text. A thread that loads it a second
 * time may have patched it.
 */
static struct v8_script *find_large_text(struct v8_scripts *scripts, const struct v8_object *object,
					 struct text_key key, const char *name)
{
	struct vm_cache *cache = &scripts->vm->cache;
	const struct text_owner anyone = { 0 }, thread = { .holder = scripts->thread->tid };
	struct v8_script *first = recall(cache, V8_SCRIPT_FILE_KEY, key, anyone, name);

	if (recall(cache, V8_SCRIPT_FILE_KEY, key, thread, name))
		return read_text(scripts, object, key, name);

	struct v8_script *script = first && is_file_unchanged(&scripts->vm->process->proc, name)
					   ? first
					   : read_text(scripts, object, key, name);

	if (script)
		remember(cache, V8_SCRIPT_FILE_KEY, key, thread, script);
	if (script && !first)
		remember(cache, V8_SCRIPT_FILE_KEY, key, anyone, script);
	return script;
}

static struct v8_script *find_text(struct v8_scripts *scripts, const struct v8_object *object)
{
	struct v8_heap *heap = scripts->heap;
	struct vm *vm = scripts->vm;
	AUTO_FREE char *name = v8_script_name(heap, object);
	struct v8_object functions;
	size_t length;

	if (!name || !v8_string_length(heap, v8_field(object, V8_SCRIPT_SOURCE), &length) ||
	    !v8_read_array(heap, v8_field(object, V8_SCRIPT_FUNCTIONS), &functions))
		return NULL;

	struct text_key key = {
		.name_hash = intern_hash(name, strlen(name)),
		.length = (uint32_t)length,
		.function_count =
			MIN((uint32_t)v8_smi_field(&functions, V8_ARRAY_LENGTH), MOST_FUNCTIONS),
		.line_offset = (uint32_t)v8_smi_field(object, V8_SCRIPT_LINE_OFFSET),
		.column_offset = (uint32_t)v8_smi_field(object, V8_SCRIPT_COLUMN_OFFSET),
		/* A function that the log names now and then must be the same function there. */
		.omits_columns = heap->layout->logs_no_columns && process_has_log(vm->process),
	};
	struct text_owner id = { scripts->thread->root, scripts->thread->tid,
				 (uint32_t)v8_smi_field(object, V8_SCRIPT_ID) };
	/* It may only have moved. */
	struct v8_script *script = recall(&vm->cache, V8_SCRIPT_ID_KEY, key, id, name);

	if (script)
		return script;
	script = (length >= LARGE_SOURCE && *name ? find_large_text : read_text)(scripts, object,
										 key, name);
	if (script)
		remember(&vm->cache, V8_SCRIPT_ID_KEY, key, id, script);
	return script;
}

static bool is_script_alive(struct v8_scripts *scripts, struct v8_loaded *loaded)
{
	struct v8_heap *heap = scripts->heap;
	uint64_t now = clock_now(scripts->vm->context->clock);
	struct v8_object script;

	if (now < loaded->alive + INSTANT)
		return true;
	if (!v8_script_list_has(heap, scripts->thread->root + scripts->list, loaded->pointer,
				&loaded->list_index) ||
	    !v8_read_typed(heap, loaded->pointer, heap->layout->types.script, &script) ||
	    (uint32_t)v8_smi_field(&script, V8_SCRIPT_ID) != loaded->id)
		return false;
	loaded->functions = v8_field(&script, V8_SCRIPT_FUNCTIONS);
	loaded->alive = now;
	return true;
}

/* A live script forgets each of its functions that dies. */
static bool lists_function(struct v8_scripts *scripts, struct v8_loaded *loaded,
			   const struct v8_identity *identity)
{
	uint64_t offset = V8_ARRAY_DATA + identity->literal * (uint64_t)WORD_SIZE;

	return is_script_alive(scripts, loaded) &&
	       v8_strengthen(vm_read_word(scripts->heap->memory, loaded->functions - 1 + offset)) ==
		       identity->shared;
}

static struct v8_loaded *read_loaded(struct v8_scripts *scripts, const struct v8_identity *identity,
				     struct v8_script_place key)
{
	struct v8_heap *heap = scripts->heap;
	struct vm *vm = scripts->vm;
	struct v8_object shared, script;

	if (!v8_shared_read(heap, identity, &shared) ||
	    !v8_read_object(heap, v8_field(&shared, heap->layout->shared_script), &script) ||
	    (uint32_t)v8_smi_field(&script, V8_SCRIPT_ID) != identity->script_id)
		return NULL;
	if (script.type != heap->layout->types.debug_info)
		key.shared = 0;
	else if (!v8_read_object(heap, v8_field(&script, DEBUG_INFO_SCRIPT), &script))
		return NULL;

	struct v8_loaded loaded = { .key = key,
				    .pointer = script.pointer,
				    .id = (uint32_t)v8_smi_field(&script, V8_SCRIPT_ID),
				    .older = scripts->newest };

	/* A dead script's text may be some other string by now, and so must not be remembered. */
	if (script.type == heap->layout->types.script &&
	    (!is_script_alive(scripts, &loaded) || !v8_script_is_sound(heap, &script) ||
	     !(loaded.script = find_text(scripts, &script)) ||
	     !lists_function(scripts, &loaded, identity)))
		return NULL;
	if (loaded.script && loaded.id > scripts->thread->newest_script) {
		scripts->thread->newest_script = loaded.id;
		/* Those that are met at once are mostly old. */
		if (loaded.alive > scripts->thread->met + FIRST_LOOK)
			vm->restless_until = loaded.alive + YOUTH;
	}
	return scripts->newest = vm_cache_add(&vm->cache, V8_SCRIPT_PLACE_KEY, &key, sizeof(key),
					      &loaded, sizeof(loaded));
}

struct v8_loaded *v8_loaded_find(struct v8_scripts *scripts, const struct v8_identity *identity)
{
	const struct vm_cache *cache = &scripts->vm->cache;
	struct v8_loaded *loaded = scripts->last_found;

	if (!scripts->thread)
		return NULL;

	struct v8_script_place key = { 0, scripts->thread->tid, identity->script_id,
				       identity->script_place };

	if (loaded && !memcmp(&loaded->key, &key, sizeof(key)))
		return loaded;
	loaded = vm_cache_find(cache, V8_SCRIPT_PLACE_KEY, &key, sizeof(key));
	key.shared = identity->shared;
	if (!loaded)
		loaded = vm_cache_find(cache, V8_SCRIPT_PLACE_KEY, &key, sizeof(key));
	return scripts->last_found = loaded ?: read_loaded(scripts, identity, key);
}

bool v8_is_alive(struct v8_scripts *scripts, const struct v8_identity *identity)
{
	struct v8_loaded *loaded = v8_loaded_find(scripts, identity);

	return loaded && loaded->script && lists_function(scripts, loaded, identity);
}
