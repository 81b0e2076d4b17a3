/* The routes that show links, paths, flows and port counters, and trace a flow. */
#pragma once

#include "localizer/api/routes.h"

void fabric_routes_links(struct api_routes *routes, struct exchange *exchange);
void fabric_routes_paths(struct api_routes *routes, struct exchange *exchange);
void fabric_routes_flows(struct api_routes *routes, struct exchange *exchange);
void fabric_routes_counters(struct api_routes *routes, struct exchange *exchange);
void fabric_routes_trace(struct api_routes *routes, struct exchange *exchange);
