/*
 * Call frame information, the inference of rules from code, the unwinder and the annotation.
 *
 * The input is a `struct scene`, and then the data of an UNWINDING_INFO record. Two functions have
 * the scene's code, the first with that record.
 */
#include "annotate/annotator.h"
#include "fuzz.h"
#include "record/profile_sink.h"
#include "symbolize/resolver.h"

#define CODE 0x10000
#define CODE_SIZE 128
#define STACK 0x70000
#define STACK_WORDS 64
#define LINKS 4

struct scene {
	uint8_t flags;
	uint8_t header_size;
	uint16_t registers[REGISTER_COUNT];
	uint16_t words[STACK_WORDS + 3 * LINKS];
	uint8_t code[CODE_SIZE];
};

/* Most words must point somewhere, or no walk would get far. */
static uint64_t widen(uint16_t word)
{
	const uint64_t values[] = { CODE + word % (2 * CODE_SIZE), STACK + word % 1024, word % 256,
				    -(uint64_t)(word % 256) };

	return values[word >> 14];
}

static void add_record(int fd, uint32_t id, const void *fields, size_t size, struct cursor rest)
{
	struct jitdump_prefix prefix = { id, (uint32_t)(sizeof(prefix) + size + cursor_left(&rest)),
					 1 };

	append(fd, &prefix, sizeof(prefix));
	append(fd, fields, size);
	append(fd, rest.at, cursor_left(&rest));
}

static int make_dump(const struct scene *scene, struct cursor rules)
{
	struct jitdump_header header = { JITDUMP_MAGIC, 1, sizeof(header) };
	struct jitdump_unwinding_info info = { cursor_left(&rules), scene->header_size };
	uint8_t named[2 + CODE_SIZE] = "f";
	int fd = file_of(&header, sizeof(header));

	memcpy(named + 2, scene->code, CODE_SIZE);
	add_record(fd, JITDUMP_UNWINDING_INFO, &info, sizeof(info), rules);
	for (uint64_t address = CODE; address < CODE + 2 * CODE_SIZE; address += CODE_SIZE) {
		struct jitdump_load load = { 0, 0, address, address, CODE_SIZE, address };

		add_record(fd, JITDUMP_LOAD, &load, sizeof(load),
			   cursor_over(named, sizeof(named)));
	}
	return fd;
}

static void add_section(struct sample *sample, enum section_tag tag, const uint16_t *words,
			uint32_t count)
{
	struct sample_section *section = (void *)(sample->data + sample->data_size);

	*section = (struct sample_section){ .tag = tag, .size = count * 8, .address = STACK };
	for (size_t i = 0; i < count; i++)
		((uint64_t *)section->bytes)[i] = widen(words[i]);
	sample->data_size += sizeof(*section) + section->size;
}

static struct sample *make_sample(const struct scene *scene)
{
	struct sample *sample =
		alloc_zeroed(1, sizeof(*sample) + 2 * sizeof(struct sample_section) +
					ARRAY_SIZE(scene->words) * 8);

	sample->time = 2;
	sample->weight = 1;
	sample->flags = SAMPLE_HAS_USER | (scene->flags & SAMPLE_HAS_HOLES);
	sample->stack_base = scene->flags & 1 ? STACK + STACK_WORDS * 8 : 0;
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		sample->registers[i] = widen(scene->registers[i]);
	add_section(sample, SECTION_STACK, scene->words, STACK_WORDS);
	add_section(sample, SECTION_FRAME_LINKS, scene->words + STACK_WORDS, 3 * LINKS);
	return sample;
}

/* The same bytes again, as an ELF file's .eh_frame with its index, or as its .debug_frame. */
static void search_section(const struct scene *scene, struct cursor rules)
{
	size_t size = cursor_left(&rules), header = MIN(size, scene->header_size);
	CLEANUP(cfi_table_deinit)
	struct cfi_table table = {
		.frames = { cfi_read_memory, rules.at, 0, size - header, CODE + CODE_SIZE,
			    .is_debug_frame = scene->flags & 2 },
		.header = { cfi_read_memory, rules.at, size - header, header,
			    CODE + CODE_SIZE + size - header },
	};
	struct cfi_rule rule;

	cfi_table_find(&table, widen(scene->registers[REG_PC]), &rule);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor rules = cursor_over(data, size);
	struct scene scene = { 0 };

	cursor_copy(&rules, &scene, sizeof(scene));
	search_section(&scene, rules);

	struct proc nobody = { .leader = -1, .directory = -1, .root = -1, .memory = -1 };
	struct resolver_options options = { .max_depth = 100 };
	struct clock clock = { 0 };
	struct process *process = process_create(&nobody, &clock, 1, 0);
	AUTO_FREE struct sample *sample = make_sample(&scene);
	CLEANUP(profile_sink_deinit) struct profile_sink stacks;
	CLEANUP(annotator_deinit) struct annotator annotator = { 0 };
	struct resolver resolver;
	struct profile profile;
	struct error error;

	jit_dump_poll(
		jit_index_add_dump(&process->jit.index, make_dump(&scene, rules), "fuzz", NULL),
		&error);
	profile_init(&profile);
	profile_sink_init(&stacks, &profile);
	resolver_init(&resolver, &options, &profile, NULL);

	struct resolved_sample resolved = resolver_resolve(&resolver, sample, process);

	stacks.sink.add(&stacks.sink, &resolved);
	CHECK(profile.samples == 1 && profile_stack(&profile, 0).depth <= options.max_depth + 2);
	if (scene.flags & 8) {
		annotator_init(&annotator, &profile, &resolver.naming, NULL);
		annotator.sink.add(&annotator.sink, &resolved);
		annotator_finish(&annotator);
		check_text_formats(&profile);
	}
	resolver.observer.on_release(&resolver.observer, process);
	resolver_deinit(&resolver);
	profile_deinit(&profile);
	process_release(process);
	return 0;
}
