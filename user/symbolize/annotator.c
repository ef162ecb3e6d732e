#include "symbolize/annotator.h"

#include "base/cleanup.h"
#include "base/log.h"
#include "cfi/decode_x86_64.h"

#define MAX_BYTES (24 * MIB)
#define LARGEST_CODE MIB
#define CHOSEN_FUNCTIONS 10
#define KEPT_FUNCTIONS 100

struct version_key {
	uint64_t process;
	uint64_t dump;
	uint64_t offset;
	uint64_t size;
};

void annotator_deinit(struct annotator *annotator)
{
	intern_deinit(&annotator->keys);
	sources_deinit(&annotator->sources);
}

static void copy_code(struct version *version, const struct place *place, unsigned traits)
{
	static const char *const caveats[] = {
		[CODE_FROM_PROCESS] =
			"The runtime logged no machine code, so this is from the process",
		[CODE_BLANK] = "The runtime logged zeros in place of its machine code",
		[CODE_ABSENT] = "The runtime logged no machine code for it",
	};

	if (traits & CODE_STAND_IN) {
		version->caveat = "Its code is fake: a trampoline into the interpreter";
		return;
	}
	if (version->size > LARGEST_CODE) {
		version->caveat = "Its code is over the limit of 1 MiB";
		return;
	}

	uint8_t *bytes = alloc_bytes(version->size);
	enum code_origin origin = machine_code_copy(place, bytes);

	version->caveat = caveats[origin];
	if (origin == CODE_FROM_DUMP)
		version->address = jit_load_address(place->code);
	if (origin <= CODE_FROM_PROCESS)
		version->bytes = bytes;
	else
		free(bytes);
}

static void copy_lines(struct annotator *annotator, struct version *version,
		       const struct place *place, unsigned traits)
{
	CLEANUP(jit_lines_deinit) struct jit_lines lines = naming_lines(place->code, traits);
	const struct jit_line *last = NULL;
	uint32_t file = 0;

	for (size_t i = 0; i < MIN(lines.sorted.count, LARGEST_CODE); i++) {
		const struct jit_line *line = &lines.sorted.items[i];

		if (!last || strcmp(last->file, line->file) != 0)
			file = profile_add_name(annotator->profile, line->file);
		else if (last->number == line->number)
			continue;
		*array_add(&version->lines) =
			(struct version_line){ line->offset, file, line->number };
		last = line;
	}
	if (last)
		version->reader = sources_add_reader(&annotator->sources, place->process);
}

static void name_targets(struct version *version, const struct site *site)
{
	struct x86_instruction instruction;
	struct site callee;
	uint64_t target;

	for (uint32_t offset = 0; offset < version->size; offset += instruction.length) {
		if (!x86_decode(cursor_over(version->bytes + offset, version->size - offset),
				&instruction)) {
			instruction.length = 1;
			continue;
		}
		if (x86_target(&instruction, version->address + offset + instruction.length,
			       &target) &&
		    target - version->address >= version->size &&
		    site_find(&callee, site->cache, target, false) && site_name(&callee).function)
			*array_add(&version->targets) =
				(struct version_target){ offset, site_name(&callee).function };
	}
}

static struct version *create_version(struct annotator *annotator, const struct site *site,
				      const struct place *place)
{
	struct version *version = alloc_one(struct version);
	struct place_name name = site_name(site);

	version->function = name.function;
	version->tier = name.tier;
	version->address = place->code->address;
	version->size = place->code->size;
	version->is_chosen = annotator->symbol &&
			     !regexec(annotator->symbol,
				      profile_name(annotator->profile, name.function), 0, NULL, 0);
	copy_code(version, place, name.traits);
	copy_lines(annotator, version, place, name.traits);
	if (version->bytes)
		name_targets(version, site);
	return version;
}

static size_t footprint(const struct version *version)
{
	return 2 * sizeof(*version) + (version->bytes ? version->size : 0) +
	       version->lines.capacity * sizeof(struct version_line) +
	       version->targets.capacity * sizeof(struct version_target);
}

static int compare_worth(const void *left, const void *right, void *all)
{
	const struct version *a = ((struct version **)all)[*(const uint32_t *)left];
	const struct version *b = ((struct version **)all)[*(const uint32_t *)right];

	return a->is_chosen != b->is_chosen ? b->is_chosen - a->is_chosen
					    : COMPARE(b->self, a->self);
}

static void drop_coldest(struct annotator *annotator)
{
	struct versions *versions = annotator->profile->versions, old = *versions;
	CLEANUP(intern_deinit) struct intern old_keys = annotator->keys;
	AUTO_FREE uint32_t *order = alloc_zeroed(old.all.count, sizeof(*order));

	log_once(&annotator->said_full,
		 "too much code was sampled to annotate it all; dropping the "
		 "coldest, whose counts by instruction start again");
	for (uint32_t id = 0; id < old.all.count; id++)
		order[id] = id;
	qsort_r(order, old.all.count, sizeof(*order), compare_worth, old.all.items);
	*versions = (struct versions){ 0 };
	annotator->keys = (struct intern){ 0 };
	annotator->bytes = 0;
	for (size_t i = 0; i < old.all.count; i++) {
		struct version *version = old.all.items[order[i]];

		if (annotator->bytes + footprint(version) > MAX_BYTES / 2) {
			version_destroy(version);
			continue;
		}
		annotator->bytes += footprint(version);
		intern_add(&annotator->keys, intern_data(&old_keys, order[i]),
			   sizeof(struct version_key));
		*array_add(&versions->all) = version;
	}
	array_free(&old.all);
}

void annotator_add(struct annotator *annotator, const struct site *site, uint32_t callee)
{
	struct versions *versions = annotator->profile->versions;
	struct place place = site_place(site);
	const struct jit_code *code = place.code;

	if (!code)
		return;

	struct version_key key = { place.describer->serial, (uintptr_t)code->dump, code->offset,
				   code->size };

	if (annotator->bytes > MAX_BYTES)
		drop_coldest(annotator);

	uint32_t id = intern_add(&annotator->keys, &key, sizeof(key));

	if (id == versions->all.count) {
		*array_add(&versions->all) = create_version(annotator, site, &place);
		annotator->bytes += footprint(versions->all.items[id]);
	}
	version_count(versions->all.items[id], (uint32_t)(site->address - code->address), callee);
}

void annotator_finish(struct annotator *annotator)
{
	struct versions *versions = annotator->profile->versions;
	size_t kept = 0;

	versions_rank(versions, annotator->profile);
	for (size_t i = 0; i < versions->all.count; i++) {
		struct version *version = versions->all.items[i];

		/* Beyond the first, a function that only calls others has little to show. */
		version->is_chosen |= !annotator->symbol && version->rank < CHOSEN_FUNCTIONS &&
				      (version->is_hot || !version->rank);
		if (version->is_chosen || version->rank < KEPT_FUNCTIONS)
			versions->all.items[kept++] = version;
		else
			version_destroy(version);
	}
	versions->all.count = kept;
	sources_fill(&annotator->sources, annotator->profile);
}
