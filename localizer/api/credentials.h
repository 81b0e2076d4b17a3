/* The token that clients must show, and the certificate that the server shows them. */
#pragma once

#include "common/service/config_api.h"

#define TOKEN_CHARACTERS_MIN 16
#define TOKEN_DIGEST_BYTES 32

struct credentials {
	bool has_token;
	uint8_t token_digest[TOKEN_DIGEST_BYTES];
	char *certificate, *key; /* PEM; NULL without TLS */
};

/* Returns 0 or -EINVAL; credentials_fini() is due either way. */
int credentials_load(struct credentials *credentials, const struct api_config *config,
                     struct error *error);
void credentials_fini(struct credentials *credentials);

/*
 * Whether an Authorization header, or NULL, bears the token. The time that it takes tells nothing
 * of the token, not even its length.
 */
bool credentials_accept(const struct credentials *credentials, const char *authorization);
