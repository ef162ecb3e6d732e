/*
 * A made-up OTP 25 for x86-64, with one process in it, and the capture that BPF would run on that.
 *
 * The process is in inner/0, which outer/0 has called. An old return address into stale/0 lies in
 * the frame of inner/0.
 */
#pragma once

#include "runtimes/erlang/process.h"
#include "unit/vm_scene.h"

/* Where things are. */
enum {
	BASE = 0x100000,
	DATA = BASE + 0x100,
	TABLES = BASE + 0x200,
	ACTIVE_INDEX = BASE + 0x280,
	DATA_END = BASE + 0x300,
	ATOMS = BASE + 0x400,
	RANGES = BASE + 0x700,
	PROCESS = BASE + 0x800,
	SCHEDULER = BASE + 0xa00,
	THREAD = BASE + 0xb00,
	HEAP = BASE + 0x1000,
	TOP = BASE + 0x11d8,
	BOTTOM = BASE + 0x1200,
	NATIVE_BASE = BASE + 0x1a00,
	LOOP = BASE + 0x2000,
	ROUTINE = BASE + 0x2100,
	EXIT = BASE + 0x2f28,
	MODULE = BASE + 0x3000,
	OUTER = MODULE + 0xa8,
	INNER = MODULE + 0xe8,
	INNER_CASE = INNER + 0x10, /* only a table of jumps leads here */
	INNER_IN_C = INNER_CASE + 7,
	STALE = MODULE + 0x168,
	MODULE_END = MODULE + 0x180,
	LINES = MODULE + 0x200,
	CHECKSUM = MODULE + 0x300,
	END = BASE + 0x3400,
};

struct scene {
	struct vm_scene shared;
	uint8_t memory[END - BASE];
	uint64_t atom_count;
	uint64_t workspace[512];
	union {
		struct sample sample;
		uint8_t room[sizeof(struct sample) + 4 * SAMPLE_PAGE];
	};
};

/* The capture reaches its sample without an argument. */
static struct scene *captured;
static const struct sampler_settings settings = { .max_links = VM_SCENE_DEPTH,
						  .data_capacity = 3 * SAMPLE_PAGE };

#define __noinline __attribute__((unused)) static
#define barrier_var(variable)
#pragma GCC diagnostic ignored "-Wunused-parameter"
#include "runtimes/erlang.h"

static __always_inline struct sample *current_sample(void)
{
	return &captured->sample;
}

static __always_inline void *current_workspace(void)
{
	return captured->workspace;
}

static size_t scene_read(void *scene, uint64_t address, void *out, size_t size)
{
	return vm_scene_read(((struct scene *)scene)->memory, END - BASE, BASE, address, out, size);
}

static __always_inline long read_target(void *out, __u32 size, const void *address)
{
	if (scene_read(captured, (uint64_t)address, out, size) == size)
		return 0;
	memset(out, 0, size);
	return -1;
}

static __always_inline long read_target_string(void *out, __u32 size, const void *address)
{
	return -1;
}

#define PUT(scene, address, ...)                                                      \
	memcpy((scene)->memory + ((address)-BASE), (const uint64_t[]){ __VA_ARGS__ }, \
	       sizeof((const uint64_t[]){ __VA_ARGS__ }))
#define PUT_BYTES(scene, address, text) \
	memcpy((scene)->memory + ((address)-BASE), text, sizeof(text) - 1)

static inline uint64_t scene_atom(struct scene *scene, const char *name)
{
	uint64_t index = scene->atom_count++, at = ATOMS + index * 64;

	PUT(scene, DATA_END + 8 + index * 8, at);
	PUT(scene, at + 16, index, strlen(name), at + 40);
	memcpy(scene->memory + (at + 40 - BASE), name, strlen(name));
	return index << 6 | 0xb;
}

static inline void scene_put_emulator(struct scene *scene)
{
	PUT_BYTES(scene, BASE, "atom_tab");
	PUT(scene, DATA, BASE, BASE, BASE, BASE, BASE, BASE, BASE, 0, BASE);
	PUT(scene, DATA + 120, DATA_END);
	PUT(scene, DATA_END, DATA_END + 8);
	PUT(scene, TABLES, RANGES, 2, 2, RANGES);
	PUT(scene, RANGES, MODULE, MODULE_END, END - 8, END - 8);
	/* and rsp, -64; store the function and where to resume; load the index, the top, and go. */
	PUT_BYTES(scene, LOOP,
		  "\x48\x83\xe4\xc0\x49\x89\xbd\xd8\x01\0\0\x49\x89\x95\0\x01\0\0\xbf\x80\x02\x10\0"
		  "\x49\x8b\x65\x58\x49\x8b\x85\0\x01\0\0\xff\xe0");
	/* mov rsp, [r13 + 88]; ret */
	PUT_BYTES(scene, ROUTINE, "\x49\x8b\x65\x58\xc3");
	PUT(scene, EXIT - 24, scene_atom(scene, "erts_beamasm"), scene_atom(scene, "normal_exit"));
	PUT(scene, THREAD + 0x318, SCHEDULER);
	PUT(scene, SCHEDULER, NATIVE_BASE, 0, 0, 0, THREAD);
	PUT(scene, SCHEDULER + offsetof(struct erlang_scheduler, process), PROCESS);
	PUT(scene, PROCESS + 80, HEAP, BOTTOM - 8, 0, 0, 0, 0, HEAP, BOTTOM);
	PUT(scene, TOP, STALE + 8, 0x3b, OUTER + 12, 0x3b, EXIT);
}

static inline void scene_put_module(struct scene *scene, const char *name)
{
	const uint64_t module = scene_atom(scene, name), addresses = LINES + 56;
	const uint64_t files = addresses + 32, locations = files + 8, file = BASE + 0x780;

	PUT(scene, MODULE, 3, 0, 0, 0, CHECKSUM - 32, 32, 0, 0, 0, LINES, CHECKSUM, 0, OUTER - 40,
	    INNER - 40, STALE - 40, MODULE_END);
	PUT(scene, OUTER - 24, module, scene_atom(scene, "outer"));
	PUT(scene, INNER - 24, module, scene_atom(scene, "inner"));
	PUT(scene, STALE - 24, module, scene_atom(scene, "stale"));
	/* sub rsp, 8; call; add rsp, 8; ret */
	PUT_BYTES(scene, OUTER, "\x48\x83\xec\x08\x0f\x1f\0\xe8\0\0\0\0\x48\x83\xc4\x08\xc3");
	/* sub rsp, 16; lea rax, the table; jmp [rax + rdi * 8] */
	PUT_BYTES(scene, INNER, "\x48\x83\xec\x10\x48\x8d\x05\x8d\0\0\0\xff\x24\xf8");
	/* mov rbp, rsp; lea rsp, [rbx - 64]; call; mov rsp, rbp; call what does not return */
	PUT_BYTES(scene, INNER_CASE,
		  "\x48\x89\xe5\x48\x8d\x63\xc0\xe8\0\0\0\0\x48\x89\xec\xe8\0\0\0\0");
	PUT_BYTES(scene, STALE, "\x0f\x1f\0\xe8\0\0\0\0\xc3");
	PUT(scene, MODULE_END, INNER_CASE);
	PUT(scene, LINES, files, 2, locations, addresses, addresses + 8, addresses + 16,
	    addresses + 24, OUTER - 40, INNER - 40, STALE - 40, MODULE_END, file + 1,
	    10 | 20 << 16 | 30ULL << 32);
	PUT(scene, file, 'a' << 4 | 0xf, 0x3b);
	PUT_BYTES(scene, CHECKSUM - 32, "\x83\x77\x06source\x6b\0\x06/src/a");
	PUT(scene, CHECKSUM, intern_hash(name, strlen(name)));
}

extern const struct runtime runtime_erlang;

static inline struct scene *scene_create(struct vm_options options, enum name_style style)
{
	static const struct erlang_release release = { 120, 96 };
	struct scene *scene = alloc_one(struct scene);

	scene_put_emulator(scene);
	scene_put_module(scene, "a");
	vm_scene_init(&scene->shared, &runtime_erlang, options, style);

	struct erlang_build *build = CONTAINER_OF(scene->shared.build, struct erlang_build, shared);

	build->release = &release;
	build->data = (struct erlang_range){ DATA, DATA_END };
	vm_scene_map(&scene->shared, LOOP, END - LOOP, true);
	return scene;
}

static inline void scene_attach(struct scene *scene)
{
	vm_scene_attach(&scene->shared, scene_read, scene);
}

/* A thread that is on its C stack has the process's top in the other register. */
static inline struct sample *scene_capture(struct scene *scene, uint64_t pc, uint64_t sp)
{
	const struct capture capture = { .thread_pointer = THREAD };
	struct sample *sample = &scene->sample;

	*sample = (struct sample){ .time = 1, .weight = 1, .flags = SAMPLE_HAS_USER };
	sample->registers[REG_PC] = pc;
	sample->registers[ERLANG_REG_PROCESS] = PROCESS;
	sample->registers[ERLANG_REG_SAVED_STACK] = TOP;
	sample->registers[REG_SP] = sp;
	captured = scene;
	if (scene->shared.vm->capture.tag)
		capture_erlang(&capture, &scene->shared.vm->capture);
	return sample;
}

static inline void scene_destroy(struct scene *scene)
{
	vm_scene_deinit(&scene->shared);
	free(scene);
}
