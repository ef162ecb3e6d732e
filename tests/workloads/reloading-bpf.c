/*
 * Runs a BPF program called `first` for its first request, and one called `second` for the rest.
 * The second is put where the first was, if the kernel will have it there.
 */
#include <err.h>
#include <linux/bpf.h>
#include <sys/syscall.h>

#include "control.h"

#define LENGTH 1000
#define TRIES 200

static int bpf(enum bpf_cmd command, union bpf_attr *attributes)
{
	int result = (int)syscall(SYS_bpf, command, attributes, sizeof(*attributes));

	if (result < 0)
		err(1, "bpf");
	return result;
}

static int load(const char *name)
{
	static struct bpf_insn program[LENGTH] = { { BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 } };
	static union bpf_attr attributes = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
					     .insn_cnt = LENGTH };

	for (int i = 1; i < LENGTH - 1; i++)
		program[i] = (struct bpf_insn){ BPF_ALU64 | BPF_MUL | BPF_K, .imm = 3 };
	program[LENGTH - 1].code = BPF_JMP | BPF_EXIT;
	attributes.insns = (uintptr_t)program;
	attributes.license = (uintptr_t) "";
	snprintf(attributes.prog_name, sizeof(attributes.prog_name), "%s", name);
	return bpf(BPF_PROG_LOAD, &attributes);
}

static uint64_t address_of(int program)
{
	static union bpf_attr attributes;
	uint64_t address = 0;
	struct bpf_prog_info info = { .nr_jited_ksyms = 1, .jited_ksyms = (uintptr_t)&address };

	attributes.info.bpf_fd = (uint32_t)program;
	attributes.info.info_len = sizeof(info);
	attributes.info.info = (uintptr_t)&info;
	bpf(BPF_OBJ_GET_INFO_BY_FD, &attributes);
	return address;
}

/* The kernel frees a program a little later, and starts each at a random place in its room. */
static int replace(int program)
{
	uint64_t address = address_of(program);

	for (int i = 0; i < TRIES; i++) {
		close(program);
		usleep(20000);
		program = load("second");
		if (address_of(program) - address + LENGTH < 2 * LENGTH)
			break;
	}
	return program;
}

static void run(int program)
{
	static char packet[64];
	static union bpf_attr attributes = { .test = { .data_size_in = sizeof(packet),
						       .repeat = 100 } };

	attributes.test.prog_fd = (uint32_t)program;
	attributes.test.data_in = (uintptr_t)packet;
	bpf(BPF_PROG_TEST_RUN, &attributes);
}

static OPAQUE void with_first(int program)
{
	run(program);
	spin(2);
}

static OPAQUE void with_second(int program)
{
	run(program);
	spin(3);
}

int main(void)
{
	struct control control = { 0 };
	int program = load("first");

	while (keep_going(&control) && control.requests < 2)
		with_first(program);

	uint64_t before = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);

	program = replace(program);
	control.deadline += nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - before;
	while (keep_going(&control))
		with_second(program);
	return 0;
}
