/*
 * The .NET reader, on a process whose memory is corrupt and keeps changing.
 *
 * The input is that memory. It starts with the root of the range map, a release, options and the
 * places that are sampled, and then has the stack.
 */
#include "fuzz/fuzz.h"
#include "annotate/annotator.h"
#include "record/profile_sink.h"
#include "runtimes/dotnet/process.h"
#include "unit/vm_scene.h"

#define BASE 0x7f0000000000
#define SIZE (8 * KIB)
#define STACK_OFFSET 16
#define STACK_SIZE 96
#define STACK 0x70000
#define SAMPLES 3

extern const struct runtime runtime_dotnet;

static size_t read_memory(void *source, uint64_t address, void *out, size_t size)
{
	return vm_scene_read(source, SIZE, BASE, address, out, size);
}

static struct sample *make_sample(const uint8_t *memory)
{
	const uint32_t size = sizeof(struct sample_section) + STACK_SIZE;
	struct sample *sample = alloc_zeroed(1, sizeof(*sample) + size);
	struct sample_section *stack = (void *)sample->data;

	*sample = (struct sample){ .stack_base = STACK + STACK_SIZE,
				   .weight = 1,
				   .flags = SAMPLE_HAS_USER,
				   .data_size = size };
	sample->registers[REG_SP] = sample->registers[REG_FP] = STACK;
	*stack = (struct sample_section){ SECTION_STACK, STACK_SIZE, STACK };
	memcpy(stack->bytes, memory + STACK_OFFSET, STACK_SIZE);
	return sample;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE uint8_t *memory = memcpy(alloc_zeroed(SIZE, 1), data, MIN(size, SIZE));
	AUTO_FREE struct sample *sample = make_sample(memory);
	struct cursor input = cursor_over(memory + WORD_SIZE, STACK_OFFSET - WORD_SIZE);
	unsigned release = 8 + cursor_u8(&input) % 4;
	uint8_t flags = cursor_u8(&input);
	CLEANUP(vm_scene_deinit) struct vm_scene scene;
	CLEANUP(profile_sink_deinit) struct profile_sink stacks;
	CLEANUP(annotator_deinit) struct annotator annotator;

	vm_scene_init(&scene, &runtime_dotnet,
		      (struct vm_options){ .with_lines = flags & 1, .with_code = flags & 2 },
		      flags & 4 ? NAMES_RAW : NAMES_WITH_TIERS);
	dotnet_layout_init(&CONTAINER_OF(scene.build, struct dotnet_build, shared)->layout,
			   release);
	vm_scene_map(&scene, BASE, SIZE, true);
	vm_scene_attach(&scene, read_memory, memory);
	scene.vm->bias = BASE;
	profile_sink_init(&stacks, &scene.profile);
	annotator_init(&annotator, &scene.profile, &scene.resolver.naming, NULL);
	for (unsigned i = 0; i < SAMPLES; i++) {
		uint16_t place = cursor_u16(&input);

		sample->registers[REG_PC] = BASE + place % SIZE;
		sample->time = clock_now(&scene.clock) + SECOND * (i + 1);

		struct resolved_sample resolved = vm_scene_resolve(&scene, sample);

		CHECK(resolved.depth <= VM_SCENE_DEPTH + VM_FRAMES_MAX + 2);
		stacks.sink.add(&stacks.sink, &resolved);
		if (flags & 2)
			annotator.sink.add(&annotator.sink, &resolved);
		/* The stack is in the sample, so its last words are free to say what changes. */
		memory[*(uint16_t *)(memory + 120 + 2 * i) % SIZE] ^= flags >> 4;
		scene.vm->wants_clearing |= flags & 8;
	}
	annotator_finish(&annotator);
	if (flags == 0xf3)
		check_text_formats(&scene.profile);
	return 0;
}
