/* The routes that list faults and give one. */
#pragma once

#include "localizer/api/routes.h"

/* The open faults, the dearest first. NULL when out of memory. */
json_t *fault_routes_open(struct api_routes *routes);
void fault_routes_list(struct api_routes *routes, struct exchange *exchange);
void fault_routes_get(struct api_routes *routes, struct exchange *exchange);
