#include "common/service/endpoint.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"

bool endpoint_parse(const char *text, struct endpoint *endpoint)
{
	const char *colon = strrchr(text, ':');
	char host[ENDPOINT_TEXT_SIZE];
	uint64_t port;

	if (!colon || strlen(text) >= sizeof(endpoint->listen) ||
	    text_to_uint(colon + 1, 1, UINT16_MAX, &port))
		return false;
	snprintf(endpoint->listen, sizeof(endpoint->listen), "%s", text);
	if (text[0] == '[' && colon[-1] == ']') {
		snprintf(host, sizeof(host), "%.*s", (int)(colon - text - 2), text + 1);
		endpoint->address.v6 =
			(struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
		return inet_pton(AF_INET6, host, &endpoint->address.v6.sin6_addr) == 1;
	}
	snprintf(host, sizeof(host), "%.*s", (int)(colon - text), text);
	endpoint->address.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
	return inet_pton(AF_INET, host, &endpoint->address.v4.sin_addr) == 1;
}

bool endpoint_equal(const struct endpoint *a, const struct endpoint *b)
{
	const union socket_address *x = &a->address, *y = &b->address;

	if (x->any.sa_family != y->any.sa_family)
		return false;
	if (x->any.sa_family == AF_INET)
		return x->v4.sin_port == y->v4.sin_port &&
		       x->v4.sin_addr.s_addr == y->v4.sin_addr.s_addr;
	return x->v6.sin6_port == y->v6.sin6_port &&
	       IN6_ARE_ADDR_EQUAL(&x->v6.sin6_addr, &y->v6.sin6_addr);
}

bool endpoint_is_loopback(const struct endpoint *endpoint)
{
	if (endpoint->address.any.sa_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&endpoint->address.v6.sin6_addr);
	return ntohl(endpoint->address.v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

bool endpoint_is_any(const struct endpoint *endpoint)
{
	if (endpoint->address.any.sa_family == AF_INET6)
		return IN6_IS_ADDR_UNSPECIFIED(&endpoint->address.v6.sin6_addr);
	return endpoint->address.v4.sin_addr.s_addr == INADDR_ANY;
}

bool endpoint_names_loopback(const char *host)
{
	size_t length = host[0] == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":");
	char name[IPV4_TEXT_SIZE];
	uint32_t address;

	if (length >= sizeof(name))
		return false;
	snprintf(name, sizeof(name), "%.*s", (int)length, host);
	return strcasecmp(name, "localhost") == 0 || strcmp(name, "[::1]") == 0 ||
	       (text_to_ipv4(name, &address) == 0 && address >> 24 == IN_LOOPBACKNET);
}
