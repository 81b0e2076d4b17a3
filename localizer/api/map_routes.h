/* The maps of the fabric, and the search. */
#pragma once

#include "localizer/api/routes.h"

void map_routes_overview(struct api_routes *routes, struct exchange *exchange);
void map_routes_group(struct api_routes *routes, struct exchange *exchange);
void map_routes_device(struct api_routes *routes, struct exchange *exchange);
void map_routes_cable(struct api_routes *routes, struct exchange *exchange);
void map_routes_hosts(struct api_routes *routes, struct exchange *exchange);
void map_routes_search(struct api_routes *routes, struct exchange *exchange);
