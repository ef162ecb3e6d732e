#include "sampler/requirements.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/macros.h"
#include "proc/user.h"
#include "sampler/kernel_types.h"

#define NEWER_KERNEL "use Linux 5.15 or later, or one with its BPF backported, such as RHEL 9's"

/* The newest that the BPF program calls, oldest first. */
static const struct {
	enum bpf_func_id id;
	const char *name;
} helpers[] = {
	{ BPF_FUNC_ringbuf_reserve, "bpf_ringbuf_reserve" },
	{ BPF_FUNC_get_current_task_btf, "bpf_get_current_task_btf" },
	{ BPF_FUNC_snprintf, "bpf_snprintf" },
	{ BPF_FUNC_task_pt_regs, "bpf_task_pt_regs" },
};

/* Sets errno if the kernel refuses the program. */
static bool can_load(const struct bpf_insn *program, size_t length)
{
	AUTO_CLOSE int fd =
		bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, NULL, "GPL", program, length, NULL);

	return fd >= 0;
}

static bool require_programs(struct error *error)
{
	const struct bpf_insn program[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0 },
		{ BPF_JMP | BPF_EXIT },
	};

	if (can_load(program, ARRAY_SIZE(program)))
		return true;
	return error_fail(error, "the kernel loads no BPF program for perf events: %m; %s",
			  errno == EPERM || errno == EACCES
				  ? "run as root on the host, or allow bpf() in this container"
				  : "allow bpf() in this container, or boot a kernel built with "
				    "CONFIG_BPF_SYSCALL=y and CONFIG_BPF_EVENTS=y");
}

static bool require_helpers(struct error *error)
{
	struct utsname system;

	uname(&system);
	for (size_t i = 0; i < ARRAY_SIZE(helpers); i++)
		if (!libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, helpers[i].id, NULL))
			return error_fail(error,
					  "Linux %s lacks the BPF helper %s(); " NEWER_KERNEL,
					  system.release, helpers[i].name);
	return true;
}

/*
 * Lockdown withdraws this helper, which is older than those above. Its own file is not asked, since
 * a container seldom has securityfs. libbpf's probe goes by the verifier's words, which vary.
 */
static bool require_kernel_reads(struct error *error)
{
	const struct bpf_insn program[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, BPF_REG_10 },
		{ BPF_ALU64 | BPF_ADD | BPF_K, BPF_REG_1, .imm = -8 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_2, .imm = 8 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_3 },
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel },
		{ BPF_JMP | BPF_EXIT },
	};

	if (can_load(program, ARRAY_SIZE(program)) || errno != EINVAL)
		return true;
	return error_fail(error, "kernel lockdown forbids BPF to read kernel memory; boot with "
				 "lockdown=integrity in place of confidentiality");
}

bool require_kernel(struct error *error)
{
	return require_programs(error) && require_helpers(error) && require_kernel_reads(error);
}

bool require_btf(struct error *error)
{
	if (access(KERNEL_TYPES_PATH, F_OK))
		return error_fail(error, "the kernel offers no BTF at " KERNEL_TYPES_PATH
					 "; mount /sys, or "
					 "boot a kernel built with CONFIG_DEBUG_INFO_BTF=y");
	return true;
}

static bool has_capability(unsigned capability)
{
	return user_capabilities() >> capability & 1;
}

bool require_privileges(struct error *error)
{
	if (has_capability(CAP_SYS_ADMIN) ||
	    (has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
		return true;
	return error_fail(error, "sampling needs privileges (CAP_BPF and CAP_PERFMON); %s",
			  geteuid() ? "run jitprof with sudo"
				    : "grant them to this container, or run jitprof on the host");
}

bool require_proc(struct error *error)
{
	char self[16] = "";

	if (readlink("/proc/self", self, sizeof(self) - 1) < 0 ||
	    strtol(self, NULL, 10) != getpid())
		return error_fail(error, "/proc does not show this PID namespace; mount one that "
					 "does, as `unshare --mount-proc` would");
	return true;
}

bool require_frequency(unsigned frequency, struct error *error)
{
	char text[32];

	if (file_read_text(AT_FDCWD, "/proc/sys/kernel/perf_event_max_sample_rate", text,
			   sizeof(text)) &&
	    frequency > strtoul(text, NULL, 10))
		return error_fail(error,
				  "the kernel allows at most %lu samples a second; lower -F, or "
				  "raise kernel.perf_event_max_sample_rate",
				  strtoul(text, NULL, 10));
	return true;
}
