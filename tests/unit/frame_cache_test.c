/* Who shares an entry of the frame cache, and when it must be learnt again. */
#include "pipeline_rig.h"

#define VDSO (1ULL << 40)

static struct cached_pc find(struct rig *rig, size_t process, uint64_t address,
			     uint64_t milliseconds)
{
	struct frame_cache *cache = &rig->pipeline.resolver.frame_cache;
	struct cached_pc found;

	frame_cache_begin(cache, rig->processes[process], at(rig, milliseconds));
	assert_true(frame_cache_find(&found, cache, address, true));
	return found;
}

static bool is_new(struct cached_pc pc)
{
	return cached_pc_must_learn(&pc, FACT_CALL);
}

/* The second process has it one mapping further on. */
static void map_file_in_both(struct rig *rig)
{
	for (size_t i = 0; i < 2; i++)
		replay_map(rig->pids[i], rig->start, VDSO + i * CODE, "[vdso]");
	run_until(rig, 100);
}

TEST(processes_share_a_files_entries_only_if_they_unwind_it_alike)
{
	RIG(rig, NULL);

	map_file_in_both(&rig);
	assert_true(is_new(find(&rig, 0, VDSO + 9, 100)));
	assert_false(is_new(find(&rig, 1, VDSO + CODE + 9, 101)));
	rig.processes[1]->has_own_convention = true;
	assert_true(is_new(find(&rig, 1, VDSO + CODE + 9, 102)));
}

/* A target can say that its VM's code is anywhere, and that code is freed when it exits. */
TEST(a_shared_entry_takes_code_of_a_build_but_not_of_a_process)
{
	RIG(rig, NULL);
	struct vm_code of_process = { .start = VDSO, .size = CODE }, of_build = { .size = CODE };

	map_file_in_both(&rig);

	struct cached_pc first = find(&rig, 0, VDSO + 9, 100);

	cached_pc_set_code(&first, &of_build);
	assert_ptr_equal(find(&rig, 1, VDSO + CODE + 9, 101).entry->code, &of_build);
	cached_pc_set_code(&first, &of_process);
	assert_null(find(&rig, 1, VDSO + CODE + 9, 102).entry->code);
}

TEST(code_that_has_slid_over_an_address_is_learnt_again)
{
	RIG(rig, NULL);
	struct builder out = { 0 };
	int dump = add_dump(&rig, &out);

	add_load(&out, rig.start, CODE + 0x1000, CODE_SIZE, 9, "sliding");
	flush_to(dump, &out);
	run_until(&rig, 1000);
	assert_true(is_new(find(&rig, 0, CODE + 0x1020, 900)));
	add_move(&out, at(&rig, 1100), CODE + 0x1000, CODE + 0x1000 - 0x40, CODE_SIZE, 9);
	flush_to(dump, &out);
	run_until(&rig, 2000);
	assert_true(find(&rig, 0, CODE + 0x1020, 1900).is_in_jit_code);
	assert_true(is_new(find(&rig, 0, CODE + 0x1020, 1900)));
}

TEST(another_mapping_at_an_address_is_learnt_again)
{
	RIG(rig, NULL);

	rig.processes[0]->calls_from_frames = true;
	kernel.elapsed = 10 * SECOND - rig.start % (10 * SECOND);
	rig.start = replay_now();
	replay_map(rig.pids[0], rig.start, CODE, "/nowhere/image");
	run_until(&rig, 100);
	assert_true(is_new(find(&rig, 0, CODE + 9, 100)));
	replay_map(rig.pids[0], at(&rig, 150), CODE, "");
	run_until(&rig, 200);
	assert_true(is_new(find(&rig, 0, CODE + 9, 200)));
}

TEST(frames_never_share_the_entry_that_a_full_cache_gives)
{
	RIG(rig, NULL);
	struct frame_cache *cache = &rig.pipeline.resolver.frame_cache;
	const uint64_t size = 4 * CODE;
	struct cached_pc found;

	for (uint64_t start = CODE; start < CODE + size; start += CODE)
		replay_map(rig.pids[0], rig.start, start, "");
	run_until(&rig, 100);
	frame_cache_begin(cache, rig.processes[0], at(&rig, 100));
	for (uint64_t pc = CODE; pc < CODE + size; pc++)
		if (frame_cache_find(&found, cache, pc, false))
			assert_in_range(found.entry - cache->entries, 0, cache->count - 1);
	assert_in_range(cache->count, CODE, size - 1);
	assert_true(is_new(find(&rig, 0, CODE + size, 101)));
}

RUN(REPLAY(processes_share_a_files_entries_only_if_they_unwind_it_alike),
    REPLAY(a_shared_entry_takes_code_of_a_build_but_not_of_a_process),
    REPLAY(code_that_has_slid_over_an_address_is_learnt_again),
    REPLAY(another_mapping_at_an_address_is_learnt_again),
    REPLAY(frames_never_share_the_entry_that_a_full_cache_gives))
