#include "localizer/api/credentials.h"

#include <errno.h>
#include <gnutls/crypto.h>
#include <stdlib.h>
#include <string.h>

#include "common/service/secret.h"

#define PEM_MAX_BYTES (1u << 20)
#define SCHEME "Bearer "

static bool digest(const char *token, size_t length, uint8_t out[TOKEN_DIGEST_BYTES])
{
	return gnutls_hash_fast(GNUTLS_DIG_SHA256, token, length, out) == 0;
}

static int load_token(struct credentials *credentials, const char *path, struct error *error)
{
	char token[SECRET_SIZE];
	int status = secret_load(path, token, error);

	if (status == 0 && strlen(token) < TOKEN_CHARACTERS_MIN)
		status = error_set(error, EINVAL,
		                   "%s holds fewer than %d characters; make a token with `openssl "
		                   "rand -hex 32`",
		                   path, TOKEN_CHARACTERS_MIN);
	if (status == 0 && !digest(token, strlen(token), credentials->token_digest))
		status = error_set(error, EINVAL, "GnuTLS offers no SHA-256");
	if (status)
		error_prefix(error, "api.token_file");
	credentials->has_token = true;
	return status;
}

static char *load_pem(const char *path, struct error *error)
{
	struct document file;
	char *text = NULL;

	if (document_read(&file, path, PEM_MAX_BYTES, error)) {
		text = strndup(file.text ? file.text : "", file.length);
		if (!text)
			error_format(error, "out of memory");
	}
	document_close(&file);
	return text;
}

/* The HTTP library would fail on these without saying why. Returns a code of GnuTLS. */
static int try_pair(const struct credentials *credentials)
{
	gnutls_datum_t certificate = {(unsigned char *)credentials->certificate,
	                              strlen(credentials->certificate)};
	gnutls_datum_t key = {(unsigned char *)credentials->key, strlen(credentials->key)};
	gnutls_certificate_credentials_t trial;
	int code = gnutls_certificate_allocate_credentials(&trial);

	if (code < 0)
		return code;
	code = gnutls_certificate_set_x509_key_mem(trial, &certificate, &key, GNUTLS_X509_FMT_PEM);
	gnutls_certificate_free_credentials(trial);
	return code;
}

static int load_tls(struct credentials *credentials, const struct api_config *config,
                    struct error *error)
{
	credentials->certificate = load_pem(config->certificate_file, error);
	if (credentials->certificate)
		credentials->key = load_pem(config->key_file, error);
	if (!credentials->key) {
		error_prefix(error, "api.tls");
		return -EINVAL;
	}

	int code = try_pair(credentials);

	if (code >= 0)
		return 0;
	return error_set(
		error, EINVAL,
		"api.tls: %s and %s must be a certificate and its unencrypted key, in PEM: %s",
		config->certificate_file, config->key_file, gnutls_strerror(code));
}

int credentials_load(struct credentials *credentials, const struct api_config *config,
                     struct error *error)
{
	*credentials = (struct credentials){0};
	if (config->token_file[0] && load_token(credentials, config->token_file, error))
		return -EINVAL;
	return config->key_file[0] ? load_tls(credentials, config, error) : 0;
}

void credentials_fini(struct credentials *credentials)
{
	free(credentials->certificate);
	free(credentials->key);
}

bool credentials_accept(const struct credentials *credentials, const char *authorization)
{
	uint8_t shown[TOKEN_DIGEST_BYTES];

	if (!authorization || strncasecmp(authorization, SCHEME, strlen(SCHEME)) != 0)
		return false;

	const char *token = authorization + strlen(SCHEME);

	token += strspn(token, " ");

	size_t length = strlen(token);

	while (length && token[length - 1] == ' ')
		length--;
	return digest(token, length, shown) &&
	       gnutls_memcmp(shown, credentials->token_digest, sizeof(shown)) == 0;
}
