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
 * Takes the credentials out of the environment, so that no command inherits them. Those in the
 * file, if `path` is not NULL, win.
 */
bool credentials_load(struct credentials *credentials, const char *path, struct error *error);
void credentials_deinit(struct credentials *credentials);

/* Opens the file of certificates, which must have been given, or returns -1. */
int credentials_open_ca_file(const struct credentials *credentials, struct error *error);

/* Masks in `text` any credential that a server has echoed, in the clear or in base64. */
void credentials_redact(const struct credentials *credentials, char *text);
