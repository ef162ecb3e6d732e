#include "export/credentials.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/log.h"
#include "base/macros.h"
#include "base/text.h"
#include "output/trusted_path.h"

#define PREFIX "JITPROF_PUSH_"
#define BLANKS " \t"

static const char *const names[] = {
	PREFIX "USER", PREFIX "PASSWORD", PREFIX "TOKEN", PREFIX "TENANT", PREFIX "CA_FILE",
};

static void set(struct credentials *credentials, size_t index, const char *value)
{
	free(credentials->values[index]);
	credentials->values[index] = value && *value ? alloc_string(value) : NULL;
}

static char *trim(char *text)
{
	char *end = strchr(text += strspn(text, BLANKS), '\0');

	while (end > text && strchr(BLANKS, end[-1]))
		*--end = '\0';
	return text;
}

/* What is in the quotes, if only a comment follows them; or NULL. */
static char *unquote(char *text)
{
	if (*text != '"' && *text != '\'')
		return NULL;
	for (char *end = text; (end = strchr(end + 1, *text));) {
		size_t gap = strspn(end + 1, BLANKS);

		if (!end[1 + gap] || (gap && end[1 + gap] == '#')) {
			*end = '\0';
			return text + 1;
		}
	}
	return NULL;
}

/*
 * A secret may hold '#', so as in the shell a comment starts only after a blank. The blank in
 * "NAME = #secret" does not count.
 */
static char *find_comment(char *text)
{
	const char *first = text + strspn(text, BLANKS);

	for (char *at = text; (at = strchr(at, '#')); at++)
		if (at > text && isblank((unsigned char)at[-1]) &&
		    (at > first || !at[1] || isblank((unsigned char)at[1])))
			return at;
	return NULL;
}

static char *read_value(const char *name, char *text)
{
	char *quoted = unquote(text + strspn(text, BLANKS));
	char *comment = quoted ? NULL : find_comment(text);

	if (comment && comment[1] && !isblank((unsigned char)comment[1]))
		log_line("%s ends before its ' #'; put it in quotes if that starts no comment",
			 name);
	if (comment)
		*comment = '\0';
	return quoted ? quoted : trim(text);
}

/* NAME=VALUE. Others' variables may share the file. */
static bool read_line(struct credentials *credentials, char *line)
{
	char *word = trim(strsep(&line, "="));
	const char *name = unquote(word) ? word + 1 : word;

	if (*name == '#' || (!*name && !line))
		return true;
	name = text_after(name, "export ") ? text_after(name, "export ") : name;
	for (size_t i = 0; line && i < ARRAY_SIZE(names); i++) {
		if (!strcmp(name, names[i])) {
			set(credentials, i, read_value(name, line));
			return true;
		}
	}
	return line && !text_after(name, PREFIX);
}

static bool read_text(const char *path, char *out, size_t size, struct error *error)
{
	CLEANUP(trusted_path_deinit) struct trusted_path resolved;
	AUTO_CLOSE int fd = -1;
	size_t length = 0;
	ssize_t got = -1;

	if (trusted_path_resolve(&resolved, AT_FDCWD, path, PATH_TO_READ))
		fd = trusted_path_open(&resolved, O_RDONLY);
	while (fd >= 0 && length < size && (got = read(fd, out + length, size - length)) > 0)
		length += (size_t)got;
	if (got < 0)
		return error_fail(error, "cannot read %s: %s; check the path", path,
				  trusted_path_cause(&resolved));
	if (length == size)
		return error_fail(error,
				  "%s is over the limit of %zu KiB; keep the credentials in a file "
				  "of their own",
				  path, size / KIB);
	out[length] = '\0';
	return true;
}

static bool read_file(struct credentials *credentials, const char *path, struct error *error)
{
	char text[64 * KIB], *rest;

	if (!read_text(path, text, sizeof(text), error))
		return false;
	rest = (char *)text_skip_bom(text);
	for (unsigned number = 1; rest; number++) {
		bool is_crlf = text_after(rest + strcspn(rest, "\r\n"), "\r\n");

		if (!read_line(credentials, strsep(&rest, "\r\n")))
			return error_fail(error,
					  "%s: line %u is not understood; write NAME=VALUE in "
					  "UTF-8, with " PREFIX
					  "USER, _PASSWORD, _TOKEN, _TENANT or _CA_FILE",
					  path, number);
		if (is_crlf)
			rest++;
	}
	return true;
}

bool credentials_load(struct credentials *credentials, const char *path, struct error *error)
{
	char **values = credentials->values;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		set(credentials, i, getenv(names[i]));
		unsetenv(names[i]);
		if (values[i] && strstr(values[i], " # "))
			log_line("%s is used with its ' # '; if that starts a comment, give it a "
				 "line of its own, as systemd requires",
				 names[i]);
	}
	if (path && !read_file(credentials, path, error))
		return false;
	for (size_t i = CREDENTIAL_TOKEN; i <= CREDENTIAL_TENANT; i++)
		if (values[i] && !text_is_plain(values[i]))
			return error_fail(error,
					  "%s cannot go in a header; give it in printable ASCII",
					  names[i]);
	if (values[CREDENTIAL_TOKEN] && values[CREDENTIAL_USER])
		return error_fail(error, "both a user and a token are set; keep one of them");
	if (values[CREDENTIAL_PASSWORD] && !values[CREDENTIAL_USER])
		return error_fail(error, "a password is set with no user; set %s",
				  names[CREDENTIAL_USER]);

	AUTO_CLOSE int ca_file =
		values[CREDENTIAL_CA_FILE] ? credentials_open_ca_file(credentials, error) : -1;

	return !values[CREDENTIAL_CA_FILE] || ca_file >= 0;
}

int credentials_open_ca_file(const struct credentials *credentials, struct error *error)
{
	const char *path = credentials->values[CREDENTIAL_CA_FILE];
	CLEANUP(trusted_path_deinit) struct trusted_path resolved;
	int fd = -1;

	if (trusted_path_resolve(&resolved, AT_FDCWD, path, PATH_TO_READ))
		fd = trusted_path_open(&resolved, O_RDONLY | O_NONBLOCK);
	if (fd < 0)
		error_set(error, "cannot read %s: %s; check %s", path,
			  trusted_path_cause(&resolved), names[CREDENTIAL_CA_FILE]);
	return fd;
}

void credentials_deinit(struct credentials *credentials)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		set(credentials, i, NULL);
}

void credentials_redact(const struct credentials *credentials, char *text)
{
	for (char *at = text; (at = strcasestr(at, "Basic "));) {
		at += strlen("Basic ");
		memset(at, '*', strcspn(at, " \"'\r\n"));
	}
	for (size_t i = 0; i <= CREDENTIAL_TENANT; i++) {
		const char *secret = credentials->values[i];

		for (char *at = text; secret && (at = strstr(at, secret)); at += strlen(secret))
			memset(at, '*', strlen(secret));
	}
}
