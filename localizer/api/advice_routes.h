/* What steering understands and advises. */
#pragma once

#include "localizer/api/routes.h"

#define ADVICE_ROWS_DEFAULT 20

void advice_routes_congestion(struct api_routes *routes, struct exchange *exchange);
void advice_routes_link(struct api_routes *routes, struct exchange *exchange);
void advice_routes_paths(struct api_routes *routes, struct exchange *exchange);
void advice_routes_advice(struct api_routes *routes, struct exchange *exchange);
