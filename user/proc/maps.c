#include "proc/maps.h"

#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"

/* START-END rwxp OFFSET MAJOR:MINOR INODE PATH */
static bool parse_line(char *line, struct proc_mapping *mapping)
{
	char *at = line;

	line[strcspn(line, "\n")] = '\0';
	mapping->start = strtoull(at, &at, 16);
	if (*at != '-')
		return false;
	mapping->end = strtoull(at + 1, &at, 16);
	if (strlen(at) < 6)
		return false;
	mapping->is_executable = at[3] == 'x';
	mapping->is_shared = at[4] == 's';
	mapping->offset = strtoull(at + 5, &at, 16);
	at = *at ? strchr(at + 1, ' ') : NULL;
	if (!at)
		return false;
	mapping->inode = strtoull(at, &at, 10);
	mapping->path = at + strspn(at, " ");
	return true;
}

struct proc_maps proc_maps_open(const struct proc *proc)
{
	int fd = openat(proc->directory, "maps", O_RDONLY | O_CLOEXEC);

	return (struct proc_maps){ fd < 0 ? NULL : fdopen(fd, "r") };
}

void proc_maps_close(struct proc_maps *maps)
{
	cleanup_stream(&maps->file);
	free(maps->line);
}

bool proc_maps_next(struct proc_maps *maps, struct proc_mapping *mapping)
{
	while (maps->file && getline(&maps->line, &maps->capacity, maps->file) > 0)
		if (parse_line(maps->line, mapping))
			return true;
	return false;
}
