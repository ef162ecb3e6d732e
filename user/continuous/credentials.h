/* What a server wants to know of us. It comes from the environment or a file, never from argv. */
#pragma once

#include "base/error.h"

enum credential {
	CREDENTIAL_USER,
	CREDENTIAL_PASSWORD,
	CREDENTIAL_TOKEN,
	CREDENTIAL_TENANT,
	CREDENTIAL_CA_FILE,
	CREDENTIAL_COUNT,
};

/* A zeroed one is empty. */
struct credentials {
	char *values[CREDENTIAL_COUNT]; /* or NULL */
};

/*
 * Takes them out of the environment, so that no command inherits them. Those in the file, if `path`
 * is not NULL, win.
 */
bool credentials_load(struct credentials *credentials, const char *path, struct error *error);
void credentials_deinit(struct credentials *credentials);

/* Blots out any that a server has echoed, in the clear or as basic authentication has them. */
void credentials_redact(const struct credentials *credentials, char *text);
