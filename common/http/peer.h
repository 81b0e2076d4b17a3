/* An HTTP server that we call, and how we trust each other. */
#pragma once

#include <curl/curl.h>
#include <limits.h>
#include <stdbool.h>

#include "common/service/secret.h"

struct http_peer {
	char url[SECRET_SIZE];
	char token[SECRET_SIZE]; /* or empty */
	char ca_file[PATH_MAX];  /* trusted instead of the system's authorities; or empty */
};

/* Whether it is an http or https URL. */
bool http_url_is_valid(const char *url);
bool http_url_is_loopback(const char *url);

/* Sets all but the URL. The handle follows no redirect, and uses no proxy for the loopback. */
void http_peer_prepare(const struct http_peer *peer, CURL *curl);
