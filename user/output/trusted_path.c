#include "output/trusted_path.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "proc/proc.h"
#include "proc/user.h"

#define MAX_LINKS 40 /* as in the kernel */
#define PROC_ROOT_INODE 1
#define HANDLE (O_PATH | O_CLOEXEC)

struct walk {
	struct trusted_path *path;
	enum path_purpose purpose;
	char *text;
	char *rest; /* of `text`, after `name`; NULL if that is the last component */
	const char *name;
	unsigned links;
};

/* In a user namespace, root's files show another owner: that of "/". */
static bool is_trusted(uid_t uid)
{
	struct stat root;

	return !uid || uid == geteuid() || uid == getuid() || uid == user_behind_sudo().uid ||
	       (!stat("/", &root) && uid == root.st_uid);
}

static bool refuse(const struct walk *walk, const char *what, uid_t owner)
{
	snprintf(walk->path->refusal, sizeof(walk->path->refusal), "'%s' is %s user %u", walk->name,
		 what, owner);
	errno = EPERM;
	return false;
}

static void replace_fd(int *slot, int fd)
{
	cleanup_fd(slot);
	*slot = fd;
}

static bool is_in_proc(int fd)
{
	struct statfs filesystem;

	return !fstatfs(fd, &filesystem) && filesystem.f_type == PROC_SUPER_MAGIC;
}

/* `status` is of the component, which is no directory. */
static bool check_entry(const struct walk *walk, const struct stat *status)
{
	int directory = walk->path->directory;
	bool is_link = S_ISLNK(status->st_mode);
	struct stat parent, again;

	if ((is_link || S_ISFIFO(status->st_mode)) && !is_trusted(status->st_uid))
		return refuse(walk, is_link ? "a link of" : "a FIFO of", status->st_uid);
	if (fstat(directory, &parent))
		return false;
	if (is_trusted(parent.st_uid) && !(parent.st_mode & (S_IWGRP | S_IWOTH)))
		return true;
	if (!is_trusted(status->st_uid) && status->st_uid != parent.st_uid)
		return refuse(walk, "a file of", status->st_uid);
	/* By name: a hard link that is removed once we hold it would not be counted. */
	if (fstatat(directory, walk->name, &again, AT_SYMLINK_NOFOLLOW) ||
	    !file_is_same(status, &again) || again.st_nlink > 1)
		return refuse(walk, "a hard link, where others can write, to a file of",
			      status->st_uid);
	return true;
}

/* The link's own owner says nothing: any process can make its links root's. */
static bool follow_process_link(struct walk *walk)
{
	struct trusted_path *path = walk->path;
	char status[PROC_STATUS_SIZE];

	if (!file_read_text(path->directory, "status", status, sizeof(status)) &&
	    !file_read_text(path->directory, "../status", status, sizeof(status)))
		return false;
	/* The real user, and the effective one. */
	for (unsigned i = 0; i < 2; i++) {
		uid_t uid = (uid_t)proc_status_field(status, "\nUid:", i, 10);

		if (!is_trusted(uid))
			return refuse(walk, "a link in a process of", uid);
	}
	replace_fd(&path->handle, openat(path->directory, walk->name, HANDLE));
	return path->handle >= 0;
}

/* Puts the link's text in place of its name. */
static bool follow_link(struct walk *walk)
{
	struct trusted_path *path = walk->path;
	char target[PATH_MAX];
	ssize_t length = readlinkat(path->handle, "", target, sizeof(target));

	if (length <= 0)
		return false;
	if (++walk->links > MAX_LINKS) {
		errno = ELOOP;
		return false;
	}

	char *text = alloc_printf("%.*s%s%s", (int)length, target, walk->rest ? "/" : "",
				  walk->rest ? walk->rest : "");

	free(walk->text);
	walk->text = walk->rest = text;
	replace_fd(&path->handle, openat(path->directory, *text == '/' ? "/" : ".", HANDLE));
	return path->handle >= 0;
}

static bool is_empty(int directory)
{
	AUTO_CLOSEDIR DIR *listing = file_list(directory, ".");
	unsigned entries = 0;

	while (listing && entries <= 2 && readdir(listing))
		entries++;
	return listing && entries <= 2;
}

static int make_directory(int parent, const char *name)
{
	struct user owner = user_behind_sudo();
	bool is_new = !mkdirat(parent, name, S_IRWXU);
	struct stat status;

	if (!is_new && errno != EEXIST)
		return -1;

	int handle = openat(parent, name, HANDLE | O_NOFOLLOW | O_DIRECTORY);

	/* The parent's owner may have swapped it for another, which is not ours to give away. */
	if (is_new && !fstat(handle, &status) && status.st_uid == geteuid() && is_empty(handle))
		(void)!fchownat(handle, "", owner.uid, owner.gid, AT_EMPTY_PATH);
	return handle;
}

static int open_component(const struct walk *walk)
{
	int directory = walk->path->directory;
	/* Without O_DIRECTORY, an automounter would not be asked. */
	int handle = openat(directory, walk->name, HANDLE | O_NOFOLLOW | O_DIRECTORY);

	if (handle < 0 && errno == ENOTDIR)
		return openat(directory, walk->name, HANDLE | O_NOFOLLOW);
	if (handle < 0 && errno == ENOENT && walk->purpose == PATH_TO_FILL)
		return make_directory(directory, walk->name);
	return handle;
}

/* The links in /dev and /proc stand for descriptors, and are followed. */
static bool is_to_be_replaced(const struct walk *walk, const struct stat *status)
{
	int directory = walk->path->directory;
	struct stat parent, dev;

	if (!S_ISLNK(status->st_mode))
		return S_ISREG(status->st_mode);
	return !is_in_proc(directory) &&
	       (fstat(directory, &parent) || stat("/dev", &dev) || !file_is_same(&parent, &dev));
}

/* Leaves in the handle what the next component leads to, or where a link's text starts. */
static bool step(struct walk *walk)
{
	struct trusted_path *path = walk->path;
	struct stat status;

	walk->name = strsep(&walk->rest, "/");
	if (!*walk->name)
		walk->name = ".";
	replace_fd(&path->directory, take_fd(&path->handle));
	path->handle = open_component(walk);

	bool may_replace = walk->purpose == PATH_TO_WRITE && !walk->rest;

	if (path->handle < 0)
		return may_replace && errno == ENOENT;
	if (fstat(path->handle, &status))
		return false;
	if (may_replace && is_to_be_replaced(walk, &status)) {
		cleanup_fd(&path->handle);
		return true;
	}
	/* From here on, the path must lead to something that exists. */
	if (may_replace)
		walk->purpose = PATH_TO_READ;
	if (S_ISLNK(status.st_mode) && is_in_proc(path->handle))
		return !fstat(path->directory, &status) &&
		       (status.st_ino == PROC_ROOT_INODE ? follow_link : follow_process_link)(walk);
	if (S_ISDIR(status.st_mode))
		return true;
	return check_entry(walk, &status) && (!S_ISLNK(status.st_mode) || follow_link(walk));
}

bool trusted_path_resolve(struct trusted_path *path, int start, const char *text,
			  enum path_purpose purpose)
{
	struct walk walk = { .path = path, .purpose = purpose, .text = alloc_string(text) };

	*path = (struct trusted_path){
		.directory = -1,
		.handle = openat(start,
				 *text == '/' ? "/"
				 : *text      ? "."
					      : "",
				 HANDLE),
	};

	bool is_sound = path->handle >= 0;

	for (walk.rest = walk.text; is_sound && walk.rest;)
		is_sound = step(&walk);
	free(walk.text);
	if (!is_sound)
		cleanup_fd(&path->handle);
	return is_sound;
}

void trusted_path_deinit(struct trusted_path *path)
{
	cleanup_fd(&path->directory);
	cleanup_fd(&path->handle);
}

int trusted_path_open(const struct trusted_path *path, int flags)
{
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", path->handle);
	return open(link, flags | O_NOCTTY | O_CLOEXEC);
}

const char *trusted_path_cause(const struct trusted_path *path)
{
	return *path->refusal ? path->refusal : strerror(errno);
}
