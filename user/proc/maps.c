#include "proc/maps.h"

#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"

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

bool proc_visit_mappings(const struct proc *proc, proc_mapping_visitor *visitor, void *context)
{
	int fd = openat(proc->directory, "maps", O_RDONLY | O_CLOEXEC);
	AUTO_FCLOSE FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
	AUTO_FREE char *line = NULL;
	struct proc_mapping mapping;
	size_t capacity = 0;

	while (maps && getline(&line, &capacity, maps) > 0)
		if (parse_line(line, &mapping))
			visitor(&mapping, context);
	return maps != NULL;
}
