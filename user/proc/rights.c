#include "proc/rights.h"

#include <grp.h>
#include <pwd.h>
#include <string.h>

#include "base/alloc.h"
#include "base/macros.h"

/* The caller frees the list. */
static gid_t *own_groups(size_t *count)
{
	int size = getgroups(0, NULL);
	gid_t *groups = alloc_zeroed((size_t)size, sizeof(*groups));

	*count = (size_t)getgroups(size, groups);
	return groups;
}

struct rights rights_of_user(struct user user)
{
	struct rights rights = { .user = user };
	const struct passwd *entry;
	int count = RIGHTS_GROUPS_MAX;

	if (user.uid == (uid_t)-1) {
		size_t own_count;
		AUTO_FREE gid_t *own = own_groups(&own_count);

		rights.user = (struct user){ .uid = geteuid(), .gid = getegid() };
		rights.group_count = (uint32_t)MIN(own_count, RIGHTS_GROUPS_MAX);
		memcpy(rights.groups, own, rights.group_count * sizeof(*own));
	} else if ((entry = getpwuid(user.uid))) {
		getgrouplist(entry->pw_name, user.gid, rights.groups, &count);
		rights.group_count = (uint32_t)MIN(count, RIGHTS_GROUPS_MAX);
	}
	rights.capabilities = rights.user.uid ? 0 : RIGHTS_CAPABILITIES;
	return rights;
}

/* Setting the groups takes a capability, even if nothing changes. */
static bool assume_groups(const struct rights *rights, struct saved_rights *saved)
{
	gid_t *own = own_groups(&saved->group_count);
	bool are_same = saved->group_count == rights->group_count &&
			!memcmp(own, rights->groups, rights->group_count * sizeof(*own));

	if (!are_same && user_set_groups(rights->groups, rights->group_count))
		saved->groups = own;
	else
		free(own);
	return are_same || saved->groups;
}

bool rights_assume(const struct rights *rights, struct saved_rights *saved)
{
	*saved = (struct saved_rights){
		.user = { .uid = geteuid(), .gid = getegid() },
		.capabilities = user_capabilities(),
		.is_saved = true,
	};
	if (assume_groups(rights, saved) && user_set_effective(rights->user) &&
	    user_set_capabilities(saved->capabilities & rights->capabilities))
		return true;
	rights_restore(saved);
	return false;
}

void rights_restore(struct saved_rights *saved)
{
	int cause = errno;

	/* Our real ids and permitted capabilities are unchanged, so none of this can be refused. */
	if (saved->is_saved &&
	    !(user_set_capabilities(saved->capabilities) && user_set_effective(saved->user) &&
	      user_set_capabilities(saved->capabilities) &&
	      (!saved->groups || user_set_groups(saved->groups, saved->group_count))))
		abort();
	free(saved->groups);
	*saved = (struct saved_rights){ 0 };
	errno = cause;
}

static bool is_in_group(const struct rights *rights, gid_t group)
{
	for (size_t i = 0; i < rights->group_count; i++)
		if (rights->groups[i] == group)
			return true;
	return rights->user.gid == group;
}

bool rights_allow_reading(const struct rights *rights, const struct stat *status)
{
	if (rights->capabilities & ~CAP_TO_MASK(CAP_FOWNER))
		return true;
	if (status->st_uid == rights->user.uid)
		return status->st_mode & S_IRUSR;
	return status->st_mode & (is_in_group(rights, status->st_gid) ? S_IRGRP : S_IROTH);
}
