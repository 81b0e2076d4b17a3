#include "localizer/api/gate.h"

#include <string.h>

/* Whether a host, with its port if any, is the one in a URL. */
static bool is_host_of(const char *url, const char *host)
{
	const char *authority = strstr(url, "://");

	if (!host || !authority)
		return false;
	authority += strlen("://");
	return strcspn(authority, "/") == strlen(host) &&
	       strncasecmp(authority, host, strlen(host)) == 0;
}

/* A page can point its own name at the loopback. It cannot know a token, though. */
static bool is_foreign_host(const struct gate *gate, const char *host)
{
	return host && !gate->credentials->has_token && !endpoint_names_loopback(host) &&
	       !is_host_of(gate->url, host);
}

static bool is_foreign_origin(const struct gate *gate, const struct request_headers *headers)
{
	if (!headers->origin || is_host_of(headers->origin, headers->host))
		return false;

	size_t length = strlen(headers->origin);

	return !strstr(headers->origin, "://") ||
	       strncasecmp(gate->url, headers->origin, length) != 0 ||
	       (gate->url[length] && gate->url[length] != '/');
}

static bool is_foreign_write(const struct request_headers *headers, const char *method)
{
	return headers->fetch_site && strcmp(headers->fetch_site, "same-origin") != 0 &&
	       strcmp(method, MHD_HTTP_METHOD_GET) != 0 &&
	       strcmp(method, MHD_HTTP_METHOD_HEAD) != 0;
}

/* A form cannot send this type, and a script on another origin must first ask whether it may. */
static bool is_json(const char *type)
{
	size_t length = strlen("application/json");

	return type && strncasecmp(type, "application/json", length) == 0 &&
	       strchr("; \t", type[length]);
}

static void demand_token(struct exchange *exchange, const char *shown)
{
	exchange_header(exchange, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer realm=\"faultline\"");
	exchange_fail(exchange, MHD_HTTP_UNAUTHORIZED, "%s",
	              shown ? "the token is wrong; use the one in the server's api.token_file"
	                    : "this API needs its token, as Authorization: Bearer TOKEN; commands "
	                      "take it from --token-file or FAULTLINE_TOKEN");
}

void gate_screen(const struct gate *gate, const struct request_headers *headers, bool is_public,
                 struct exchange *exchange)
{
	if (is_foreign_host(gate, headers->host))
		exchange_fail(
			exchange, MHD_HTTP_FORBIDDEN,
			"the Host \"%.100s\" is foreign; use a loopback address, or set api.url",
			headers->host);
	else if (is_foreign_origin(gate, headers) || is_foreign_write(headers, exchange->method))
		exchange_fail(exchange, MHD_HTTP_FORBIDDEN,
		              "a page from %.100s may not use this API",
		              headers->origin ? headers->origin : "another origin");
	else if (gate->credentials->has_token && !is_public &&
	         !credentials_accept(gate->credentials, headers->authorization))
		demand_token(exchange, headers->authorization);
	else if (strcmp(exchange->method, MHD_HTTP_METHOD_POST) == 0 &&
	         !is_json(headers->content_type))
		exchange_fail(exchange, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
		              "send the body with Content-Type: application/json");
}
