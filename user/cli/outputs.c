#include "cli/outputs.h"

#include <time.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/macros.h"
#include "cli/arguments.h"

void outputs_deinit(struct outputs *outputs)
{
	for (EACH(destination, &outputs->destinations))
		destination_close(destination);
	array_free(&outputs->destinations);
	array_free(&outputs->paths);
}

void outputs_set_format(struct outputs *outputs, const char *name)
{
	AUTO_FREE char *formats = format_list();

	outputs->format = format_by_name(name);
	if (!outputs->format)
		usage_error("unknown format '%s'; choose from %s", name, formats);
}

/* With one output, -f has the last word. With several, it serves those that name no format. */
static const struct format *format_for(const struct outputs *outputs, const char *path)
{
	const struct format *format = format_by_extension(path);

	if (outputs->format && (!format || outputs->paths.count == 1))
		return outputs->format;
	if (format)
		return format;
	if (!strcmp(path, "-") || !strncmp(path, "/dev/", strlen("/dev/")))
		return outputs->compares || outputs->wants_table ? &format_top : &format_folded;

	AUTO_FREE char *formats = format_list();

	usage_error("cannot tell the format of '%s'; use -f or an extension: %s", path, formats);
}

static bool add(struct outputs *outputs, const char *path, const struct format *format,
		struct error *error)
{
	struct destination destination;

	if (outputs->compares && !(format->flags & FORMAT_COMPARES))
		usage_error("%s cannot show a difference; choose html, svg or top", format->name);
	if (outputs->has_no_code && (format->flags & FORMAT_NEEDS_VERSIONS))
		usage_error("windows and stored profiles hold no machine code; give -f %s to a "
			    "plain recording",
			    format->name);
	if ((format->flags & FORMAT_IS_BINARY) && !strcmp(path, "-") && isatty(STDOUT_FILENO))
		usage_error("%s is not for a terminal; write it with -o FILE%s", format->name,
			    format->extensions[0]);
	if (!destination_open(&destination, path, format, user_behind_sudo(), error))
		return false;
	*array_add(&outputs->destinations) = destination;
	return true;
}

/* A name that no earlier run has used. The caller frees it. */
static char *fresh_path(const char *directory, const struct format *format)
{
	time_t now = time(NULL);
	struct tm local;
	char stamp[32];

	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
	return alloc_printf("%sjitprof-%s-%d%s", directory, stamp, getpid(),
			    format->extensions[0] ? format->extensions[0] : ".txt");
}

static bool uses_stdout(const struct outputs *outputs)
{
	for (EACH_VALUE(path, &outputs->paths))
		if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
			return true;
	return false;
}

static bool has_table(const struct outputs *outputs)
{
	for (EACH(destination, &outputs->destinations))
		if (destination->format == &format_top)
			return true;
	return false;
}

bool outputs_open(struct outputs *outputs, struct error *error)
{
	for (EACH_VALUE(path, &outputs->paths))
		format_for(outputs, path);
	for (EACH_VALUE(path, &outputs->paths))
		if (!add(outputs, path, format_for(outputs, path), error))
			return false;
	/* The biggest changes are printed in any case. */
	if (outputs->paths.count)
		return !(outputs->compares || (outputs->wants_table && !has_table(outputs))) ||
		       uses_stdout(outputs) || add(outputs, "-", &format_top, error);
	/* A table that was asked for comes after a command's own output. */
	if (outputs->wants_table && !outputs->format)
		return add(outputs, "-", &format_top, error);
	if (!outputs->is_stdout_taken &&
	    (outputs->format || !(isatty(STDOUT_FILENO) || outputs->compares)))
		return add(outputs, "-", format_for(outputs, "-"), error);

	const struct format *format = outputs->format ? outputs->format : &format_html;
	AUTO_FREE char *path = fresh_path("", format);

	return (outputs->is_stdout_taken || add(outputs, "-", &format_top, error)) &&
	       add(outputs, path, format, error);
}

struct destination *outputs_open_stream(struct outputs *outputs, struct error *error)
{
	const struct format *format = outputs->format;

	if (!format)
		format = isatty(STDOUT_FILENO) || outputs->wants_table ? &format_top
								       : &format_folded;
	if (format != &format_top && format != &format_folded)
		usage_error("windows in %s cannot follow one another; use --out-dir, or -o for the "
			    "whole run",
			    format->name);
	return add(outputs, "-", format, error) ? outputs->destinations.items : NULL;
}

bool outputs_have(const struct outputs *outputs, unsigned flags)
{
	for (EACH(destination, &outputs->destinations))
		if (destination->format->flags & flags)
			return true;
	return false;
}

static void rescue(const struct profile *profile)
{
	static const char *const directories[] = { "/var/tmp/", "/tmp/", "/dev/shm/" };
	bool saved = false;

	for (size_t i = 0; i < ARRAY_SIZE(directories) && !saved; i++) {
		AUTO_FREE char *path = fresh_path(directories[i], &format_folded);
		struct destination destination;
		struct error error;

		if (!destination_open(&destination, path, &format_folded, user_behind_sudo(),
				      &error))
			continue;
		saved = destination_write(&destination, profile, &error);
		destination_close(&destination);
		if (saved)
			log_line("saved the samples in %s instead", path);
	}
}

bool outputs_write(struct outputs *outputs, const struct profile *profile)
{
	bool has_failed = false;
	struct error error;

	for (EACH(destination, &outputs->destinations)) {
		if (!destination_write(destination, profile, &error)) {
			log_line("%s", error.message);
			has_failed = true;
		} else if (destination->directory >= 0) {
			log_line("wrote %s", destination->path);
		}
	}
	if (has_failed && !outputs->is_from_files)
		rescue(profile);
	return !has_failed;
}
