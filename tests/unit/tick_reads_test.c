/* Which kernels can deadlock on a read of user memory, by what they call themselves. */
#include "sampler/tick_reads.h"
#include "unit.h"

#define PLAIN "#1 SMP PREEMPT_DYNAMIC Thu Jun 29 10:00:00 UTC 2023"

struct kernel {
	const char *release;
	const char *version;
};

static void check(const struct kernel *kernels, size_t count, enum tick_reads expected)
{
	for (size_t i = 0; i < count; i++)
		if (tick_reads_of_kernel(kernels[i].release, kernels[i].version) != expected)
			fail_msg("%s %s", kernels[i].release, kernels[i].version);
}

TEST(kernels_from_before_the_fault_or_after_its_fix_read_in_all_ticks)
{
	static const struct kernel kernels[] = {
		{ "5.15.0-91-generic", "#101-Ubuntu SMP Tue Nov 14 13:30:08 UTC 2023" },
		{ "5.15.0-200.131.27.el9uek.x86_64", "#2 SMP Wed Oct 4 22:19:10 PDT 2023" },
		{ "5.18.19", PLAIN },
		{ "6.1.36", PLAIN },
		{ "6.1.58+", PLAIN },
		{ "6.1.300", PLAIN },
		{ "6.1.38-59.109.amzn2023.x86_64", PLAIN },
		{ "6.1.0-10-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.37-1 (2023-07-03)" },
		{ "6.1.0-18-rt-amd64", "#1 SMP PREEMPT_RT Debian 6.1.76-1 (2024-02-01)" },
		{ "6.1.0-rpi7-rpi-v8", "#1 SMP PREEMPT Debian 1:6.1.63-1+rpt1 (2023-11-24)" },
		{ "6.3.10-arch1-1", PLAIN },
		{ "6.3.0-2-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.3.11-1 (2023-07-01)" },
		{ "6.4.0-150600.21-default", PLAIN },
		{ "6.5.0-14-generic", "#14~22.04.1-Ubuntu SMP PREEMPT_DYNAMIC" },
		{ "6.12.0-55.9.1.el10_0.x86_64", PLAIN },
		{ "7.0", PLAIN },
	};

	check(kernels, ARRAY_SIZE(kernels), READ_IN_ALL_TICKS);
}

TEST(kernels_with_the_fault_read_only_in_user_ticks)
{
	static const struct kernel kernels[] = {
		{ "5.19.0", PLAIN },
		{ "5.19.0-46-generic", "#47~22.04.1-Ubuntu SMP PREEMPT_DYNAMIC" },
		{ "6.0.7-301.fc37.x86_64", PLAIN },
		{ "6.1.35", PLAIN },
		{ "6.1.27-43.48.amzn2023.x86_64", PLAIN },
		{ "6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)" },
		{ "6.1.0-0.deb11.7-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.20-2~bpo11+1" },
		{ "6.2.0", PLAIN },
		{ "6.2.16-3-pve", "#1 SMP PREEMPT_DYNAMIC PVE 6.2.16-3 (2023-06-17T05:58Z)" },
		{ "6.3.9-arch1-1", PLAIN },
		{ "6.3.0-1-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.3.7-1 (2023-06-12)" },
	};

	check(kernels, ARRAY_SIZE(kernels), READ_IN_USER_TICKS);
}

TEST(a_kernel_whose_name_is_unclear_is_taken_to_have_the_fault)
{
	static const struct kernel kernels[] = {
		{ "6.1.0-1036-oem", "#36-Ubuntu SMP PREEMPT_DYNAMIC" },
		{ "6.2.0-39-generic", "#40~22.04.1-Ubuntu SMP PREEMPT_DYNAMIC" },
		{ "5.14.0-362.8.1.el9_3.x86_64", PLAIN },
		{ "5.14.21-150500.55.19-default", PLAIN },
		{ "6.1.0-custom", "#1 SMP Debian 12.2.0-14" },
		{ "6.1.0-custom", "#1 SMP Debian " },
		{ "custom", "" },
	};

	check(kernels, ARRAY_SIZE(kernels), READ_IN_USER_TICKS);
}

TEST(a_real_time_kernel_with_the_fault_reads_in_no_tick)
{
	check(&(struct kernel){ "6.1.0-9-rt-amd64",
				"#1 SMP PREEMPT_RT Debian 6.1.27-1 (2023-05-08)" },
	      1, READ_IN_NO_TICKS);
}

RUN(T(kernels_from_before_the_fault_or_after_its_fix_read_in_all_ticks),
    T(kernels_with_the_fault_read_only_in_user_ticks),
    T(a_kernel_whose_name_is_unclear_is_taken_to_have_the_fault),
    T(a_real_time_kernel_with_the_fault_reads_in_no_tick))
