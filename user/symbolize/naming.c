#include "symbolize/naming.h"

#include "base/cleanup.h"
#include "elf/demangle.h"

#define NO_FRAME UINT32_MAX

struct named_function {
	struct place_name name;
	uint32_t frame; /* without lines */
};

void naming_deinit(struct naming *naming)
{
	intern_deinit(&naming->keys);
	array_free(&naming->functions);
}

static struct place_name make_name(const struct naming *naming, const struct place *place)
{
	CLEANUP(name_deinit) struct name name = { 0 };

	if (place->code)
		name = runtime_tidy(place->describer->runtimes, place->code->name, naming->style);
	else if (place->module)
		name.function = module_function_name(place->module, &place->process->proc,
						     place->module_address);

	AUTO_FREE char *tier =
		name.tier.length ? alloc_printf("%.*s", name.tier.length, name.tier.start) : NULL;

	return (struct place_name){ profile_add_name(naming->profile, name.function),
				    profile_add_name(naming->profile, tier), name.traits };
}

/* Returns NULL if the place is in no known function. */
static struct named_function *find_function(struct naming *naming, const struct place *place)
{
	uint64_t key[3] = { 0 };

	if (place->code) {
		key[0] = place->describer->serial;
		key[1] = (uintptr_t)place->code->dump;
		key[2] = place->code->offset;
	} else if (place->module) {
		key[1] = place->module->serial;
		key[2] = (uintptr_t)module_find_function(place->module, &place->process->proc,
							 place->module_address);
	}
	if (!place->code && !key[2])
		return NULL;

	uint32_t id = intern_add(&naming->keys, key, sizeof(key));

	if (id == naming->functions.count)
		*array_add(&naming->functions) =
			(struct named_function){ make_name(naming, place), NO_FRAME };
	return &naming->functions.items[id];
}

struct place_name naming_name(struct naming *naming, const struct place *place)
{
	const struct named_function *function = find_function(naming, place);

	return function ? function->name : (struct place_name){ 0 };
}

struct jit_lines naming_lines(const struct jit_code *code, unsigned traits)
{
	if (traits & CODE_FALSE_LINES)
		return (struct jit_lines){ 0 };
	return jit_read_lines(code, traits & CODE_V8_LINES);
}

static uint32_t jit_frame(const struct naming *naming, const struct place *place,
			  struct place_name name)
{
	struct frame_source frame = { FRAME_JIT, profile_name(naming->profile, name.function) };
	CLEANUP(jit_lines_deinit) struct jit_lines lines = { 0 };

	if (naming->with_lines)
		lines = naming_lines(place->code, name.traits);

	const struct jit_line *line = jit_lines_find(&lines, place->address - place->code->address);

	if (line) {
		frame.file = line->file;
		frame.number = line->number;
	}
	return profile_add_frame(naming->profile, &frame);
}

static size_t make_frames(const struct naming *naming, const struct place *place,
			  struct place_name name, uint32_t out[PLACE_FRAMES_MAX])
{
	struct elf_line lines[ELF_INLINES_MAX] = { 0 };
	struct module *module = place->module;
	const char *label = place->mapping ? place->mapping->label : "";
	size_t count = 1;

	if (place->code) {
		out[0] = jit_frame(naming, place, name);
		return 1;
	}
	if (module && naming->with_lines)
		count = module_find_lines(module, &place->process->proc, place->module_address,
					  lines);
	if (name.function)
		label = profile_name(naming->profile, name.function);

	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *inlined = lines[i].inlined ? demangle(lines[i].inlined) : NULL;
		struct frame_source frame = {
			.kind = FRAME_NATIVE,
			.function = inlined ? inlined : label,
			.is_unnamed = !inlined && !name.function,
			.file = lines[i].file,
			.number = lines[i].file ? lines[i].number : 0,
			.module = module ? module->path : NULL,
			.build_id = module ? module->file->build_id : NULL,
		};

		out[i] = profile_add_frame(naming->profile, &frame);
	}
	return count;
}

size_t naming_frames(struct naming *naming, const struct place *place,
		     uint32_t out[PLACE_FRAMES_MAX])
{
	struct named_function *function = find_function(naming, place);

	if (!function || naming->with_lines)
		return make_frames(naming, place,
				   function ? function->name : (struct place_name){ 0 }, out);
	if (function->frame == NO_FRAME) {
		make_frames(naming, place, function->name, out);
		function->frame = out[0];
	}
	out[0] = function->frame;
	return 1;
}
