/* The part of a list that the client asked for. */
#pragma once

#include "localizer/api/exchange.h"

#define LIMIT_MAX 10000
#define LIMIT_DEFAULT 2048
#define LIMIT_DEFAULT_BRIEF 100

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

/* The members of a list that are in the window. Takes the list. */
static inline json_t *window_cut(struct window *window, json_t *all)
{
	json_t *list = all ? json_array() : NULL, *member;
	size_t i;

	json_array_foreach(all, i, member) {
		if (window_takes(window))
			list = report_append(list, json_incref(member));
	}
	json_decref(all);
	return list;
}

/* Takes the list. */
static inline void window_answer(const struct window *window, struct exchange *exchange,
                                 const char *name, json_t *list)
{
	exchange_answer(exchange, MHD_HTTP_OK,
	                json_pack("{so sI sI}", name, list, "total", (json_int_t)window->total,
	                          "offset", (json_int_t)window->offset));
}
