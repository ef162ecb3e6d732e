#include "proc/strings.h"

#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/text.h"

#define LONGEST (256 * KIB)

struct proc_strings proc_read_strings(const struct proc *proc, const char *file)
{
	AUTO_CLOSE int fd = proc_open_with_deadline(proc, file);
	struct proc_strings strings = { alloc_bytes(LONGEST + 1) };
	size_t size = file_read_some(fd, 0, strings.data, LONGEST);

	strings.size = size;
	strings.data[strings.size] = '\0';
	/* A process that has changed its title pads it with NULs. */
	while (strings.size && !strings.data[strings.size - 1])
		strings.size--;
	strings.is_exact = strings.size + 1 == size && size < LONGEST;
	return strings;
}

void proc_strings_deinit(struct proc_strings *strings)
{
	free(strings->data);
}

char *proc_strings_next(const struct proc_strings *strings, const char *previous)
{
	size_t offset = previous ? (size_t)(previous - strings->data) + strlen(previous) + 1 : 0;

	return offset < strings->size ? strings->data + offset : NULL;
}

const char *proc_strings_get(const struct proc_strings *environment, const char *name)
{
	for (const char *entry = NULL; (entry = proc_strings_next(environment, entry));) {
		const char *rest = text_after(entry, name);

		if (rest && *rest == '=')
			return rest + 1;
	}
	return NULL;
}
