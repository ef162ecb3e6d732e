#include "output/format.h"

#include "base/macros.h"
#include "base/text.h"

static const struct format *const formats[] = {
	&format_html,	    &format_svg,	&format_folded, &format_pprof,
	&format_speedscope, &format_cpuprofile, &format_top,	&format_annotate,
};

const struct format *format_by_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!strcmp(formats[i]->name, name))
			return formats[i];
	return NULL;
}

const struct format *format_by_extension(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		for (const char *const *extension = formats[i]->extensions; *extension; extension++)
			if (text_ends_with(path, *extension))
				return formats[i];
	return NULL;
}

char *format_list(void)
{
	char list[512], *end = list;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		const char *const *extensions = formats[i]->extensions;

		end = stpcpy(stpcpy(end, i ? ", " : ""), formats[i]->name);
		for (size_t j = 0; extensions[j]; j++) {
			end = stpcpy(stpcpy(end, j ? ", " : " ("), extensions[j]);
			end = stpcpy(end, extensions[j + 1] ? "" : ")");
		}
	}
	return alloc_string(list);
}
