#include "common/http/peer.h"

#include <string.h>

#include "common/service/endpoint.h"

#define CONNECT_TIMEOUT_S 5L

/* For curl_free(). NULL if the URL is invalid. */
static char *part_of(const char *url, CURLUPart which)
{
	CURLU *parsed = curl_url();
	char *part = NULL;

	if (parsed && curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK)
		curl_url_get(parsed, which, &part, 0);
	curl_url_cleanup(parsed);
	return part;
}

bool http_url_is_valid(const char *url)
{
	char *scheme = part_of(url, CURLUPART_SCHEME);
	bool valid = scheme && (strcmp(scheme, "http") == 0 || strcmp(scheme, "https") == 0);

	curl_free(scheme);
	return valid;
}

bool http_url_is_loopback(const char *url)
{
	char *host = part_of(url, CURLUPART_HOST);
	bool loopback = host && endpoint_names_loopback(host);

	curl_free(host);
	return loopback;
}

void http_peer_prepare(const struct http_peer *peer, CURL *curl)
{
	curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "faultline/" FAULTLINE_VERSION);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
	if (http_url_is_loopback(peer->url))
		curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
	if (peer->token[0]) {
		curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
		curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, peer->token);
	}
	if (peer->ca_file[0]) {
		curl_easy_setopt(curl, CURLOPT_CAINFO, peer->ca_file);
		curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	}
}
