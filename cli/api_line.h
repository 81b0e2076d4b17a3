/* A connection to the API that is kept open from one request to the next. */
#pragma once

#include <jansson.h>

#include "common/base/error.h"
#include "common/http/peer.h"

/* An order of 256 MiB, and what surrounds it. */
#define API_LINE_ANSWER_BYTES_MAX ((256u << 20) + 4096)

struct api_line;

/* Copies the peer, and connects only when needed. NULL if memory ran out. */
struct api_line *api_line_new(const struct http_peer *peer);
/* Accepts NULL. */
void api_line_free(struct api_line *line);

/*
 * Posts to a route below /api/v1/. Returns the HTTP status, or 0 if no whole answer came, and
 * leaves a message unless it is 2xx. *answer gets a new reference if that is JSON, or else NULL.
 */
long api_line_post(struct api_line *line, const char *route, const json_t *body, json_t **answer,
                   struct error *error);
/* Likewise with GET. The route may end in a query. */
long api_line_get(struct api_line *line, const char *route, json_t **answer, struct error *error);
