/* An address and a port to listen on. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

#define ENDPOINT_TEXT_SIZE 64

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct endpoint {
	union socket_address address;
	char listen[ENDPOINT_TEXT_SIZE]; /* "127.0.0.1:9470" or "[::1]:9470", fit for a URL */
};

/* Returns false unless the text is written like one of those. */
bool endpoint_parse(const char *text, struct endpoint *endpoint);
bool endpoint_equal(const struct endpoint *a, const struct endpoint *b);
bool endpoint_is_loopback(const struct endpoint *endpoint);
/* Whether it stands for every address of the machine. */
bool endpoint_is_any(const struct endpoint *endpoint);
/* Whether the host of a URL, with any port or none, is "localhost" or a loopback address. */
bool endpoint_names_loopback(const char *host);
