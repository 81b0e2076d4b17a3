/* The routes that list faults and give one. */
#pragma once

#include "localizer/api/routes.h"

#define FAULT_QUERY_PARAMETERS \
	"state", "since", "until", "device", "port", "job", "kind", "sort", "before"

/* The open faults, the dearest first. NULL when out of memory. */
json_t *fault_routes_open(struct api_routes *routes);
void fault_routes_list(struct api_routes *routes, struct exchange *exchange);
void fault_routes_get(struct api_routes *routes, struct exchange *exchange);

/* These two fail the exchange if what they read is invalid. The first reads the operand. */
uint32_t fault_routes_read_id(struct exchange *exchange, const char *of);
struct fault_query fault_routes_read_filters(struct exchange *exchange);
/* Answers with a page of faults and the members of an object, which it takes. */
void fault_routes_answer(struct api_routes *routes, struct exchange *exchange,
                         const struct fault_query *query, json_t *beside);
