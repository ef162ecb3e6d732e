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

/* Lines are NUMBER:CONTROLLERS:PATH. Beside the old hierarchies, the unified one may be unused. */
char *cgroup_of_process(const struct proc *proc)
{
	const char *unified = NULL, *contained = NULL;
	char text[2 * PATH_MAX], *rest = text;

	file_read_text(proc->directory, "cgroup", text, sizeof(text));
	for (const char *line; (line = strsep(&rest, "\n"));) {
		if (text_after(line, "0::"))
			unified = text_after(line, "0::");
		else if (find_container_id(line))
			contained = strchr(line, '/');
	}
	if (contained && (!unified || !strcmp(unified, "/")))
		return alloc_string(contained);
	return unified ? alloc_string(unified) : NULL;
}

char *cgroup_by_id(uint64_t id)
{
	AUTO_FREE struct file_handle *handle = alloc_bytes(sizeof(*handle) + sizeof(id));
	char link[32], path[PATH_MAX] = "";
	const char *mount;
	AUTO_CLOSE int root = open_hierarchy(&mount);

	*handle = (struct file_handle){ sizeof(id), FILEID_KERNFS };
	memcpy(handle->f_handle, &id, sizeof(id));

	AUTO_CLOSE int fd = open_by_handle_at(root, handle, O_PATH | O_CLOEXEC);

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);

	const char *inside =
		readlink(link, path, sizeof(path) - 1) > 0 ? text_after(path, mount) : NULL;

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
