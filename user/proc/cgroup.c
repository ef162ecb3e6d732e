#include "proc/cgroup.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"

#define CONTAINER_ID_LENGTH 64
#define FILEID_KERNFS 0xfe

static int open_directory(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs filesystem;

	return !fstatfs(fd, &filesystem) && filesystem.f_type == CGROUP2_SUPER_MAGIC ? take_fd(&fd)
										     : -1;
}

static int open_hierarchy(const char **mount)
{
	int fd = open_directory(*mount = "/sys/fs/cgroup");

	return fd >= 0 ? fd : open_directory(*mount = "/sys/fs/cgroup/unified");
}

int cgroup_open(const char *path, struct error *error)
{
	const char *mount;
	AUTO_CLOSE int root = open_hierarchy(&mount);
	AUTO_FREE char *whole = alloc_printf("%s/%s", mount, path);
	int fd = open_directory(path);

	if (fd < 0 && *path)
		fd = open_directory(whole);
	if (fd < 0)
		error_set(error, "%s is not a cgroup v2 directory; %s", path,
			  root >= 0 ? "give the path after 0:: in /proc/PID/cgroup"
				    : "mount cgroup2 and give a directory in it, or use -a");
	return fd;
}

static const char *find_container_id(const char *path)
{
	const char *found = NULL;

	for (size_t run; *path; path += MAX(run, 1)) {
		run = strspn(path, "0123456789abcdef");
		found = run == CONTAINER_ID_LENGTH ? path : found;
	}
	return found;
}

/*
 * How well a hierarchy's path says what its process is. On a hybrid host, a container's runtime may
 * leave it in the runtime's own service in v2. Of the v1 hierarchies only systemd's has every unit.
 */
static int rank_path(const char *controllers, const char *path)
{
	bool is_v2 = !*controllers, is_systemds = !strcmp(controllers, "name=systemd");
	int hierarchy = is_v2 ? 2 : is_systemds;

	if (find_container_id(path))
		return 5 + hierarchy;
	return hierarchy && strcmp(path, "/") != 0 ? 2 + hierarchy : hierarchy;
}

/* Lines are NUMBER:CONTROLLERS:PATH, and a path can have colons too. */
char *cgroup_choose_path(const char *text)
{
	AUTO_FREE char *lines = alloc_string(text);
	const char *best = NULL;
	int best_rank = 0;

	for (char *path, *rest = lines; (path = strsep(&rest, "\n"));) {
		strsep(&path, ":");

		const char *controllers = strsep(&path, ":");
		int rank = path ? rank_path(controllers, path) : 0;

		if (rank > best_rank) {
			best = path;
			best_rank = rank;
		}
	}
	return alloc_string(best);
}

static bool is_exiting(struct proc proc)
{
	return !proc_read_stat(&proc) || proc.is_exiting;
}

char *cgroup_of_process(const struct proc *proc)
{
	char text[4 * PATH_MAX];

	if (!file_read_text(proc->directory, "cgroup", text, sizeof(text)))
		return NULL;
	/* The v1 hierarchies come first, and show an exiting process in their roots. */
	return text_after(text, "0::") || !is_exiting(*proc) ? cgroup_choose_path(text) : NULL;
}

char *cgroup_by_id(uint64_t id)
{
	AUTO_FREE struct file_handle *handle = alloc_bytes(sizeof(*handle) + sizeof(id));
	char path[PATH_MAX] = "";
	const char *mount;
	AUTO_CLOSE int root = open_hierarchy(&mount);

	*handle = (struct file_handle){ sizeof(id), FILEID_KERNFS };
	memcpy(handle->f_handle, &id, sizeof(id));

	AUTO_CLOSE int fd = open_by_handle_at(root, handle, O_PATH | O_CLOEXEC);

	const char *inside =
		readlink(FD_PATH(fd), path, sizeof(path) - 1) > 0 ? text_after(path, mount) : NULL;

	return inside ? alloc_string(*inside ? inside : "/") : NULL;
}

char *cgroup_container_id(const char *path)
{
	const char *id = find_container_id(path);

	return id ? alloc_printf("%.*s", CONTAINER_ID_LENGTH, id) : NULL;
}

char *cgroup_service(const char *path)
{
	const char *unit = text_basename(path);

	if (!text_ends_with(unit, ".service"))
		return NULL;
	return alloc_printf("%.*s", (int)MIN(strcspn(unit, "@"), strlen(unit) - strlen(".service")),
			    unit);
}
