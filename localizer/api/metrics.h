/* Prometheus text. Every label comes from a fixed list, so series do not grow with the fabric. */
#pragma once

#include "localizer/api/routes.h"

void metrics_route_get(struct api_routes *routes, struct exchange *exchange);
