/* The part of a list that the client asked for. */
#pragma once

#include <microhttpd.h>

#include "localizer/api/exchange.h"

#define LIMIT_MAX 10000

struct window {
	size_t offset, limit;
	size_t total;
};

static inline struct window window_read(struct exchange *exchange, uint32_t default_limit)
{
	return (struct window){.offset = exchange_uint(exchange, "offset", UINT32_MAX, 0),
	                       .limit = exchange_uint(exchange, "limit", LIMIT_MAX, default_limit)};
}

/* Counts one more member of the list, and tells whether it is in the window. */
static inline bool window_takes(struct window *window)
{
	size_t at = window->total++;

	return at >= window->offset && at - window->offset < window->limit;
}

/* Takes the list. */
static inline void window_answer(const struct window *window, struct exchange *exchange,
                                 const char *name, json_t *list)
{
	exchange_answer(exchange, MHD_HTTP_OK,
	                json_pack("{so sI sI}", name, list, "total", (json_int_t)window->total,
	                          "offset", (json_int_t)window->offset));
}
