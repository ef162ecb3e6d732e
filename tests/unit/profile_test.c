#include "base/cleanup.h"
#include "input/input.h"
#include "output/format.h"
#include "unit.h"

#define SMALL_LIMIT (2 * MIB)

static uint32_t frame_named(struct profile *profile, enum frame_kind kind, const char *name)
{
	return profile_add_frame(profile, &(struct frame_source){ .kind = kind, .function = name });
}

/* Adds a sample of "app;fN", in the process of that pid. */
static void add_sample(struct profile *profile, unsigned function, uint32_t pid)
{
	AUTO_FREE char *name = alloc_printf("f%u", function);
	uint32_t frames[] = { frame_named(profile, FRAME_PROCESS, "app"),
			      frame_named(profile, FRAME_NATIVE, name) };

	profile_add_stack(profile,
			  (struct stack){ .frames = frames, .depth = 2, .pid = pid, .samples = 1 });
}

static void read_back(struct profile *copy, const struct profile *profile)
{
	CLEANUP(proto_buffer_deinit) struct proto_buffer packed = pprof_encode(profile, NULL);
	int fd = scratch_file();
	struct error error;

	append(fd, packed.bytes.items, packed.bytes.count);
	lseek(fd, 0, SEEK_SET);
	assert_true(input_read(&(struct input){ .profile = copy, .path = "copy" }, fd, &error));
}

static void fill_and_read_back(unsigned functions)
{
	CLEANUP(profile_deinit) struct profile profile;
	CLEANUP(profile_deinit) struct profile copy;

	profile_init(&profile);
	profile_init(&copy);
	profile.max_bytes = copy.max_bytes = SMALL_LIMIT;
	for (unsigned i = 0; i < 50000; i++)
		add_sample(&profile, i % functions, i + 1);
	add_sample(&profile, 0, 1);
	assert_int_equal(profile.samples, 50001);
	assert_int_equal(profile_stack(&profile, 0).samples, 2);
	assert_in_range(profile.truncated_samples, 1, 49000);
	assert_in_range(profile_footprint(&profile), 0, SMALL_LIMIT + SMALL_LIMIT / 8);

	read_back(&copy, &profile);
	assert_int_equal(copy.truncated_samples, profile.truncated_samples);
	assert_int_equal(profile_stack_count(&copy), profile_stack_count(&profile));
}

TEST(a_profile_full_of_names_counts_every_sample_and_reads_back)
{
	fill_and_read_back(UINT32_MAX);
}

TEST(a_profile_full_of_stacks_counts_every_sample_and_reads_back)
{
	fill_and_read_back(10);
}

RUN(T(a_profile_full_of_names_counts_every_sample_and_reads_back),
    T(a_profile_full_of_stacks_counts_every_sample_and_reads_back))
