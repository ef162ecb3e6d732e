#include "proc/kallsyms.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "base/text.h"

/* No sizes are given, and past a module's last function may lie code that was loaded later. */
#define LONGEST_MODULE_FUNCTION (32 * KIB)

static int compare_entries(const void *left, const void *right)
{
	const struct kallsyms_entry *a = left, *b = right;

	return a->address != b->address ? COMPARE(a->address, b->address)
					: COMPARE(a->name, b->name);
}

static void add_line(struct kallsyms *kallsyms, const char *line)
{
	uint64_t address;

	if (!text_read_hex(&line, &address) || !address || strlen(line) < 4 ||
	    !strchr("tTwW", line[1]) || text_after(line + 3, "__pfx_"))
		return;

	const char *name = line + 3;
	size_t length = strcspn(name, "\t\n"), offset = kallsyms->names.count;

	*array_add(&kallsyms->entries) =
		(struct kallsyms_entry){ address, (uint32_t)offset, name[length] == '\t' };
	kallsyms->names.count += length + 1;
	memcpy(array_reserve(&kallsyms->names, kallsyms->names.count) + offset, name, length);
	kallsyms->names.items[offset + length] = '\0';
}

bool kallsyms_load(struct kallsyms *kallsyms, FILE *text)
{
	char line[1024];

	while (fgets(line, sizeof(line), text))
		add_line(kallsyms, line);
	array_sort(&kallsyms->entries, compare_entries);
	return kallsyms->entries.count > 0;
}

bool kallsyms_load_running(struct kallsyms *kallsyms, struct error *error)
{
	AUTO_FCLOSE FILE *text = fopen("/proc/kallsyms", "re");

	return (text && kallsyms_load(kallsyms, text)) ||
	       error_fail(error,
			  "kernel functions are unnamed, because /proc/kallsyms hides its "
			  "addresses; that takes CAP_SYSLOG, and kernel.kptr_restrict below 2");
}

void kallsyms_deinit(struct kallsyms *kallsyms)
{
	array_free(&kallsyms->entries);
	array_free(&kallsyms->names);
}

const char *kallsyms_find(const struct kallsyms *kallsyms, uint64_t address)
{
	size_t low = 0, high = kallsyms->entries.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (kallsyms->entries.items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;

	const struct kallsyms_entry *entry = &kallsyms->entries.items[low - 1];
	const char *name = kallsyms->names.items + entry->name;

	if (!strcmp(name, "_etext") || !strcmp(name, "_einittext") ||
	    (entry->is_module && address - entry->address > LONGEST_MODULE_FUNCTION))
		return NULL;
	return name;
}
