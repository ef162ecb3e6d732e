/* What readers share: caches and their budget, the table of code, and merging. */
#include "base/cleanup.h"
#include "unit.h"
#include "vm/vm.h"

TEST(a_cache_finds_the_newest_item_of_a_kind_and_key)
{
	CLEANUP(vm_cache_deinit) struct vm_cache cache = { 0 };
	const uint64_t *first = vm_cache_add(&cache, 1, "abc", 3, &(uint64_t){ 7 }, 8);

	for (uint64_t i = 0; i < 100000; i++)
		vm_cache_add(&cache, 1 + i % 2, &(uint64_t){ i / 2 }, 8, &i, 8);
	for (uint64_t i = 0; i < 100000; i++)
		assert_int_equal(
			*(uint64_t *)vm_cache_find(&cache, 1 + i % 2, &(uint64_t){ i / 2 }, 8), i);
	assert_ptr_equal(vm_cache_find(&cache, 1, "abc", 3), first);
	assert_null(vm_cache_find(&cache, 2, "abc", 3));
	assert_null(vm_cache_find(&cache, 1, "abc", 2));
	vm_cache_add(&cache, 1, "abc", 3, &(uint64_t){ 8 }, 8);
	assert_int_equal(*(uint64_t *)vm_cache_find(&cache, 1, "abc", 3), 8);
	assert_int_equal(*first, 7);
	assert_ptr_equal(vm_routine(&cache, "abc"), vm_routine(&cache, "abc"));
	assert_string_equal(vm_routine(&cache, "abc")->name, "abc");
	vm_cache_deinit(&cache);
	assert_null(vm_cache_find(&cache, 1, "abc", 3));
}

static bool overlap(const struct vm_code *a, const struct vm_code *b)
{
	return a->start < b->start + b->size && b->start < a->start + a->size;
}

TEST(new_code_displaces_just_what_it_overlaps)
{
	static struct vm_code all[300];
	struct vm_code *expected[1100] = { 0 };
	struct vm_codes codes = { 0 };
	uint64_t seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		all[i].start = random_below(&seed, 1000);
		all[i].size = 1 + (uint32_t)random_below(&seed, i % 20 ? 10 : 100);
		vm_codes_add(&codes, &all[i]);
		for (uint64_t at = 0; at < ARRAY_SIZE(expected); at++) {
			if (at - all[i].start < all[i].size)
				expected[at] = &all[i];
			else if (expected[at] && overlap(expected[at], &all[i]))
				expected[at] = NULL;
			assert_ptr_equal(vm_codes_find(&codes, at), expected[at]);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		assert_int_equal(all[i].is_displaced, expected[all[i].start] != &all[i]);
	array_free(&codes.sorted);
}

/* Eight frames. Calls `a` and `b` run in frames 1 and 2, `c` in 4 and 5, and `d` beyond the walk.
 */
struct merging {
	unsigned taken; /* a bit for each frame that another reader takes, shown as `+` */
	size_t cut;
	size_t room;
	bool lacks_calls;
};

/* A native frame is its number, `|` is where the stack is cut, and `_` precedes the rest. */
static void assert_merged(struct merging how, const char *expected)
{
	struct physical_frame physical[8];
	struct physical_stack stack = { .frames = { .items = physical, .count = 8 } };
	CLEANUP(vm_merge_deinit) struct vm_merge merge = { 0 };
	struct vm_frame frames[4];
	struct vm_expansion out = { 0 };
	char text[32] = "", *end = text;

	vm_merge_begin(&merge, &stack);
	for (uint32_t call = 'a'; call <= 'd'; call++)
		*array_add(&merge.calls) = (struct vm_frame){ .line = call };
	*array_add(&merge.runs) = (struct vm_run){ 2, 1, 2, 2 };
	*array_add(&merge.runs) = (struct vm_run){ 3, 4, 4, 5 };
	merge.is_whole = !how.lacks_calls;
	merge.cut = how.cut ?: SIZE_MAX;
	for (size_t i = 0; i < 8 && !out.is_cut; i++) {
		out = (struct vm_expansion){ frames, .room = how.room ?: 1000 };
		if (how.taken >> i & 1)
			*end++ = '+';
		else if (!vm_merge_expand(&merge, &physical[i], &out))
			*end++ = (char)('0' + i);
		for (size_t call = 0; call < out.count; call++)
			*end++ = (char)frames[call].line;
	}
	end = stpcpy(end, out.is_cut ? "|_" : "_");
	out = (struct vm_expansion){ frames, .room = ARRAY_SIZE(frames) };
	vm_merge_add_rest(&merge, &out);
	for (size_t call = 0; call < out.count; call++)
		*end++ = (char)frames[call].line;
	*end = out.is_cut ? '|' : '\0';
	assert_string_equal(text, expected);
}

TEST(calls_replace_the_frames_that_they_run_in)
{
	assert_merged((struct merging){ 0 }, "0ab3c67_d");
	assert_merged((struct merging){ .lacks_calls = true }, "0ab3c67_d|");
	assert_merged((struct merging){ .cut = 4 }, "0ab3|_cd");
}

TEST(native_frames_give_way_where_room_is_short)
{
	assert_merged((struct merging){ .room = 6 }, "0ab|_cd");
	assert_merged((struct merging){ .room = 1 }, "0a|_bcd");
}

TEST(no_call_or_frame_is_silently_lost_if_another_reader_takes_a_runs_frame)
{
	assert_merged((struct merging){ .taken = 1 << 1 | 1 << 3 }, "0+ab+c67_d");
	assert_merged((struct merging){ .taken = 1 << 4 }, "0ab3+c67_d");
	assert_merged((struct merging){ .taken = 1 << 2 }, "0+ab|_cd");
}

struct counted_vm {
	struct vm vm;
	unsigned clearings;
};

static enum vm_presence examine(const struct elf_file *file, struct vm_build *build,
				struct error *error)
{
	return VM_READABLE;
}

static void clear(struct vm *vm, bool is_ending)
{
	CONTAINER_OF(vm, struct counted_vm, vm)->clearings++;
}

static const struct vm_reader reader = { sizeof(struct vm_build), sizeof(struct counted_vm),
					 .examine = examine, .clear = clear };

struct budget {
	struct vm_context context;
	struct vm_build *build;
	struct vm *vms[6];
};

static void budget_init(struct budget *budget)
{
	static const struct runtime runtime = { .reader = &reader };
	struct module module = { 0 };

	*budget = (struct budget){ 0 };
	vm_build_create(&runtime, &module, &budget->context, NULL);
	budget->build = CONTAINER_OF(module.note, struct vm_build, note);
	for (size_t i = 0; i < ARRAY_SIZE(budget->vms); i++)
		budget->vms[i] = vm_create(budget->build, NULL);
}

static void budget_deinit(struct budget *budget)
{
	for (size_t i = 0; i < ARRAY_SIZE(budget->vms); i++)
		vm_destroy(budget->vms[i]);

	uint64_t before = budget->context.clearings;

	budget->build->note.destroy(&budget->build->note);
	/* The entries of other files may point to its code, and outlive it. */
	assert_int_not_equal(budget->context.clearings, before);
	assert_int_equal(budget->context.bytes, 0);
	assert_int_equal(budget->context.caches, 0);
}

/* Says that a cache has grown, at no cost in memory. Returns whether the VM is then cleared. */
static bool grow(struct vm *vm, struct vm_cache *cache, size_t megabytes)
{
	const unsigned *clearings = &CONTAINER_OF(vm, struct counted_vm, vm)->clearings;
	unsigned before = *clearings;

	vm_routine(cache, "kept");
	cache->arena.bytes += megabytes * MIB;
	vm_observe(vm, NULL, false);
	return *clearings != before;
}

static bool is_kept(const struct vm_cache *cache)
{
	return vm_cache_find(cache, 0, "kept", 4);
}

TEST(a_process_over_its_budget_loses_only_its_own_cache)
{
	CLEANUP(budget_deinit) struct budget budget;
	struct vm_code code = { .start = 8, .size = 8 };

	budget_init(&budget);

	struct vm *vm = budget.vms[0], *other = budget.vms[1];

	vm_codes_add(&vm->codes, &code);
	assert_false(grow(vm, &budget.build->cache, 60) || grow(other, &other->cache, 60) ||
		     grow(vm, &vm->cache, 60));
	assert_int_equal(budget.context.clearings, 0);
	assert_true(grow(vm, &vm->cache, 5));
	assert_int_equal(budget.context.clearings, 1);
	assert_false(is_kept(&vm->cache) || vm_codes_find(&vm->codes, 8));
	assert_true(is_kept(&other->cache) && is_kept(&budget.build->cache));
	other->wants_clearing = true;
	assert_true(grow(other, &other->cache, 0));
	assert_false(grow(other, &other->cache, 0));
}

TEST(a_build_over_its_budget_takes_the_caches_of_its_processes_with_it)
{
	CLEANUP(budget_deinit) struct budget budget;

	budget_init(&budget);
	assert_false(grow(budget.vms[1], &budget.vms[1]->cache, 1));
	assert_true(grow(budget.vms[0], &budget.build->cache, 65));
	assert_false(is_kept(&budget.build->cache) || is_kept(&budget.vms[1]->cache));
	assert_int_equal(budget.context.bytes, 0);
}

TEST(when_all_are_over_the_budget_only_those_above_their_share_are_cleared)
{
	CLEANUP(budget_deinit) struct budget budget;
	struct vm **vms = budget.vms;

	budget_init(&budget);
	for (size_t i = 0; i < 4; i++)
		assert_false(grow(vms[i], &vms[i]->cache, 60));
	assert_false(grow(vms[4], &vms[4]->cache, 20));
	assert_true(grow(vms[0], &vms[0]->cache, 0));
	assert_false(grow(vms[1], &vms[1]->cache, 0));
}

RUN(T(a_cache_finds_the_newest_item_of_a_kind_and_key), T(new_code_displaces_just_what_it_overlaps),
    T(calls_replace_the_frames_that_they_run_in), T(native_frames_give_way_where_room_is_short),
    T(no_call_or_frame_is_silently_lost_if_another_reader_takes_a_runs_frame),
    T(a_process_over_its_budget_loses_only_its_own_cache),
    T(a_build_over_its_budget_takes_the_caches_of_its_processes_with_it),
    T(when_all_are_over_the_budget_only_those_above_their_share_are_cleared))
