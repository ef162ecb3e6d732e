#include "proc/user.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

struct user user_behind_sudo(void)
{
	const char *uid = getenv("SUDO_UID"), *gid = getenv("SUDO_GID");

	if (geteuid() || !uid || !gid)
		return (struct user){ (uid_t)-1, (gid_t)-1 };
	return (struct user){ (uid_t)strtoul(uid, NULL, 10), (gid_t)strtoul(gid, NULL, 10) };
}

bool user_become(struct user user)
{
	if (user.uid == (uid_t)-1)
		return true;

	const struct passwd *entry = getpwuid(user.uid);

	return !(entry ? initgroups(entry->pw_name, user.gid) : setgroups(1, &user.gid)) &&
	       !setresgid(user.gid, user.gid, user.gid) && !setresuid(user.uid, user.uid, user.uid);
}

/* The C library's functions would change every thread. */
static bool set_ids(long call, unsigned effective)
{
	return !syscall(call, -1, effective, -1);
}

bool user_set_effective(struct user user)
{
	return set_ids(SYS_setresgid, user.gid) && set_ids(SYS_setresuid, user.uid);
}

bool user_set_groups(const gid_t *groups, size_t count)
{
	return !syscall(SYS_setgroups, count, groups);
}

struct capabilities {
	struct __user_cap_header_struct header;
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
};

static struct capabilities read_capabilities(void)
{
	struct capabilities ours = { .header.version = _LINUX_CAPABILITY_VERSION_3 };

	syscall(SYS_capget, &ours.header, ours.sets);
	return ours;
}

uint64_t user_capabilities(void)
{
	struct capabilities ours = read_capabilities();

	return ours.sets[0].effective | (uint64_t)ours.sets[1].effective << 32;
}

bool user_set_capabilities(uint64_t effective)
{
	struct capabilities ours = read_capabilities();

	ours.sets[0].effective = (uint32_t)effective;
	ours.sets[1].effective = (uint32_t)(effective >> 32);
	return !syscall(SYS_capset, &ours.header, ours.sets);
}

void user_shed_admin(void)
{
	const uint64_t narrow =
		1ULL << CAP_BPF | 1ULL << CAP_PERFMON | 1ULL << CAP_CHECKPOINT_RESTORE;
	struct capabilities ours = read_capabilities();
	struct __user_cap_data_struct *set = &ours.sets[CAP_TO_INDEX(CAP_SYS_ADMIN)];

	if (!geteuid() || (user_capabilities() & narrow) != narrow)
		return;
	set->effective &= ~CAP_TO_MASK(CAP_SYS_ADMIN);
	set->permitted &= ~CAP_TO_MASK(CAP_SYS_ADMIN);
	syscall(SYS_capset, &ours.header, ours.sets);
}
