/* Acting as someone other than root. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* In both members, -1 stands for whoever we are now. */
struct user {
	uid_t uid;
	gid_t gid;
};

/* Whoever ran sudo, if anyone did. */
struct user user_behind_sudo(void);

/* For good, groups included. */
bool user_become(struct user user);

/* These and the rest act on the calling thread alone. */

bool user_set_effective(struct user user);
bool user_set_groups(const gid_t *groups, size_t count);

/* Our effective ones, a bit for each. Any that we started with can be set again. */
uint64_t user_capabilities(void);
bool user_set_capabilities(uint64_t effective);

/* Gives up CAP_SYS_ADMIN for good, if we are not root and have the narrow ones that replace it. */
void user_shed_admin(void);
