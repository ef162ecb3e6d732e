#include "runtimes/dotnet/release.h"

#include "base/file.h"

#define VERSION_MARK "@(#)Version "

/*
 * In "10.0.1226.42308", 12 is the patch and 26 the year. 423 is the day plus 50 times the month.
 * A developer's build has "42.42.42.42424", and some others have "N/A".
 */
bool dotnet_read_release(const struct elf_file *file, struct dotnet_release *release)
{
	unsigned long fields[4];
	char text[32] = "", *at = text;
	uint64_t offset = file_find(file->fd, 0, VERSION_MARK, strlen(VERSION_MARK));

	if (offset)
		file_read_some(file->fd, offset + strlen(VERSION_MARK), text, sizeof(text) - 1);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fields[i] = strtoul(at + (*at == '.'), &at, 10);

	unsigned day_number = (unsigned)(fields[3] / 100);

	*release = (struct dotnet_release){
		.major = (unsigned)fields[0],
		.patch = (unsigned)(fields[2] / 100),
		.date = (unsigned)(fields[2] % 100) * 10000 + day_number / 50 * 100 +
			day_number % 50,
	};
	return fields[0] && !fields[1] && fields[3];
}
