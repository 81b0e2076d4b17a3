/* Reading the small JSON body of a request. */
#pragma once

#include <string.h>

#include "localizer/api/exchange.h"

#define BODY_MAX_BYTES 16384

/* A new reference, or NULL with a message in *error. */
static inline json_t *body_parse(const struct exchange *exchange, struct error *error)
{
	if (exchange->body_bytes <= BODY_MAX_BYTES)
		return document_parse(exchange->body ? exchange->body : "", exchange->body_bytes,
		                      error);
	error_format(error, "the body exceeds %d bytes", BODY_MAX_BYTES);
	return NULL;
}

/* "" if it is absent. */
static inline const char *body_text(const struct field *root, const char *key, size_t max_bytes)
{
	const char *text = field_get_string(root, key);

	if (text && strlen(text) > max_bytes)
		field_fail_at(root, key, "this is longer than %zu bytes; shorten it", max_bytes);
	return text ? text : "";
}
