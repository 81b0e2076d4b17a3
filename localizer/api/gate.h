/* Who may ask what, judged by a request's headers before any of its body is read. */
#pragma once

#include "localizer/api/credentials.h"
#include "localizer/api/exchange.h"

struct gate {
	const struct credentials *credentials;
	const char *url; /* api.url */
};

/* NULL for one that is absent. */
struct request_headers {
	const char *host, *origin, *fetch_site, *authorization, *content_type;
};

/* Fails the exchange unless it may go on. */
void gate_screen(const struct gate *gate, const struct request_headers *headers, bool is_public,
                 struct exchange *exchange);
